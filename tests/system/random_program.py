"""Writes a random assembly program that ends by printing its registers and data.

Flags are set anywhere and read anywhere, so they are live across every kind of branch. To look at
one: python3 random_program.py SEED
"""

import random
import sys

# rcx, rsi, rdi and r11 are scratch. r14 counts the turns of a loop, and r15 the calls left to make.
VALUES = ["%rax", "%rbx", "%rdx", "%rbp", "%r8", "%r9", "%r10", "%r12", "%r13"]
CONDITIONS = "o no c nc z nz be a s ns p np l ge le g".split()
CELLS = 16
LEVELS, FUNCTIONS_PER_LEVEL = 3, 4
CALLS = 400


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = []
        self.labels = 0
        self.level = 0  # a function calls only those of the levels below it

    def emit(self, *lines):
        self.lines += lines

    def label(self):
        self.labels += 1
        return f"label_{self.labels}"

    def value(self):
        return self.random.choice(VALUES)

    def cell(self):
        return f"cells + {8 * self.random.randrange(CELLS)}{self.random.choice(['(%rip)', ''])}"

    def condition(self):
        return self.random.choice(CONDITIONS)

    def table(self, targets):
        """Leaves in rcx the place of one of the two targets, as the flags decide."""
        name = self.label()
        self.emit(".pushsection .data", f"{name}: .quad {', '.join(targets)}", ".popsection",
                  f"set{self.condition()} %cl", "movzbl %cl, %ecx", f"lea {name}(,%rcx,8), %rcx")

    def plain(self):
        pick, one, other, cell = self.random.choice, self.value(), self.value(), self.cell()
        binary = pick(["add", "sub", "adc", "sbb", "xor", "cmp", "mov"])
        self.emit(pick([
            f"{binary} {one}, {other}",
            f"{binary} {cell}, {one}",
            f"{binary} {one}, {cell}",
            f"{binary}q ${self.random.randrange(-2**31, 2**31)}, {pick([one, cell])}",
            f"{pick(['inc', 'dec', 'neg', 'not'])}q {pick([one, cell])}",
            f"{pick(['rol', 'rcr', 'shl'])}q $1, {pick([one, cell])}",
            f"cmov{self.condition()} {pick([one, cell])}, {other}",
            f"set{self.condition()} {cell}",
            f"lea 77({one},{other},4), {self.value()}",
            f"bswap {one}",
            f"xchg {one}, {cell}",
            pick(["cmc", "stc", "nop"]),
        ]))

    def straight_line(self, _depth):
        for _ in range(self.random.choice([2, 5, 20, 140])):
            self.plain()

    def string_copy(self, _depth):
        self.emit("lea cells + 8(%rip), %rsi", "lea cells + 67(%rip), %rdi",
                  f"mov ${self.random.randrange(4)}, %ecx", "rep movsb")

    def system_call(self, _depth):
        self.emit("push %rax", "system SYS_getppid", "pop %rax")

    def fault(self, _depth):
        self.emit("mov $0, %ecx", "mov (%rcx), %ecx")

    def call(self, _depth):
        if not self.level:
            return
        one, other = (f"function_{self.random.randrange(self.level)}_"
                      f"{self.random.randrange(FUNCTIONS_PER_LEVEL)}" for _ in range(2))
        if self.random.randrange(2):
            self.emit(f"call {one}")
        else:
            self.table([one, other])
            self.emit("call *(%rcx)")

    def skip(self, depth):
        end = self.label()
        self.emit(f"j{self.condition()} {end}")
        self.block(depth)
        self.emit(f"{end}:")

    def choose(self, depth):
        first, second, end = self.label(), self.label(), self.label()
        way = self.random.randrange(4)
        if way:
            self.table([first, second])
        self.emit([f"j{self.condition()} {second}", "jmp *(%rcx)", "mov (%rcx), %rsi; jmp *%rsi",
                   "push (%rcx); ret"][way], f"{first}:")
        self.block(depth)
        self.emit(f"jmp {end}", f"{second}:")
        self.block(depth)
        self.emit(f"{end}:")

    def loop(self, depth):
        top, again, end = self.label(), self.label(), self.label()
        self.emit("push %r14", f"mov ${self.random.randint(1, 5)}, %r14d", f"{top}:")
        self.block(depth)
        self.emit(self.random.choice([
            f"dec %r14; jnz {top}",
            f"sub $1, %r14; jg {top}",
            f"lea -1(%r14), %r14; mov %r14, %rcx; jrcxz {end}; jmp {top}",
            f"mov %r14, %rcx; loop {again}; jmp {end}; {again}: mov %rcx, %r14; jmp {top}",
        ]), f"{end}: pop %r14")

    def block(self, depth):
        """It is never empty: the stepper cannot see a branch to the next instruction."""
        weights = {self.straight_line: 10, self.call: 30, self.string_copy: 2, self.system_call: 1,
                   self.fault: 0.5}
        if depth:
            weights |= {self.skip: 30, self.choose: 30, self.loop: 20}
        self.plain()
        for write in self.random.choices(list(weights), weights.values(),
                                         k=self.random.randint(depth, depth + 1)):
            write(depth - 1)

    def function(self, name):
        """Once the calls are used up, every function returns at once."""
        body = self.label()
        self.emit(f"{name}: mov %r15, %rcx", f"loop {body}", "ret", f"{body}: mov %rcx, %r15")
        self.block(2)
        self.emit("ret")

    def program(self):
        self.emit('#include "check.inc"', "_start: handle 11, skip_fault", f"mov ${CALLS}, %r15d",
                  *(f"movabs ${self.random.getrandbits(63)}, {value}" for value in VALUES), "again:",
                  *(f"call function_{LEVELS - 1}_{n}" for n in range(FUNCTIONS_PER_LEVEL)),
                  "cmp $1, %r15", "jne again",
                  *(f"mov {value}, registers + {8 * n}" for n, value in enumerate(VALUES)),
                  "mov $1, %edi", "mov $cells, %esi", "mov $end - cells, %edx", "system SYS_write",
                  "exit 0",
                  "skip_fault: addq $2, 168(%rdx)", "ret")
        for self.level in range(LEVELS):
            for number in range(FUNCTIONS_PER_LEVEL):
                self.function(f"function_{self.level}_{number}")
        self.emit(".data", "cells:", *(f".quad {self.random.getrandbits(63)}" for _ in range(CELLS)),
                  f"registers: .skip {8 * len(VALUES)}", "end:")
        return "\n".join(self.lines) + "\n"


def random_program(seed):
    return Writer(seed).program()


if __name__ == "__main__":
    print(random_program(int(sys.argv[1])), end="")
