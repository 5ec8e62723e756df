/*
 * The ways between generated code and the runtime. A signal can stop a thread on any of these
 * instructions; recover.c tells the program's state from the last label before it.
 */
#include "engine/runtime/layout.h"

#define SAVED(n) %gs:CONTEXT_REGISTERS + 8 * (n)
#define ALL_REGISTERS rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15

	.section .gates, "ax"
	.globl gates
	.hidden gates
gates:	/* struct gates */
	.irp label, system_call, after_syscall, resume, return_miss, return_mismatch, jump_miss, \
		enter, registers_saved, flags_saved, after_own_syscall
	.long \label - gates
	.endr

/* The program makes all its system calls here, so a blocked thread is in no translation. */
system_call:
	syscall
after_syscall:
	movw $REASON_AFTER_SYSCALL, %gs:CONTEXT_REASON
	jmp enter

resume:
	movw $REASON_RESUME, %gs:CONTEXT_REASON
	jmp enter

/* A failed lookup: r11 holds the target, and r11 and rcx are saved. */
return_miss:
	mov %r11, -8(%rsp)
return_mismatch:
	movw $REASON_RETURN, %gs:CONTEXT_REASON
	jmp 1f
jump_miss:
	movw $REASON_JUMP, %gs:CONTEXT_REASON
1:	mov %r11, %gs:CONTEXT_POINTER
	mov SAVED(1), %rcx
	mov SAVED(11), %r11

/* Every register holds the program's value, and the context says where it is going. */
enter:
	.set n, 0
	.irp register, ALL_REGISTERS
	mov %\register, SAVED(n)
	.set n, n + 1
	.endr
registers_saved:
	mov %gs:CONTEXT_SELF, %rbx
	lea CONTEXT_STACK_TOP(%rbx), %rsp
	pushfq
	popq CONTEXT_FLAGS(%rbx)
flags_saved:
	cld
	mov %rbx, %rdi
	call dispatch
	mov %rax, CONTEXT_NEXT(%rbx)
	pushq CONTEXT_FLAGS(%rbx)
	popfq
	.set n, 0
	.irp register, ALL_REGISTERS
	mov SAVED(n), %\register
	.set n, n + 1
	.endr
	jmp *%gs:CONTEXT_NEXT

/* The runtime's own calls come from one address, with known arguments, for a filter's sake. */
	.globl own_syscall
	.hidden own_syscall
own_syscall:
	mov %r8, %rax
	mov %rcx, %r10
	xor %r8d, %r8d
	xor %r9d, %r9d
	syscall
after_own_syscall:
	ret

	.section .note.GNU-stack, "", @progbits
