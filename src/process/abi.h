/* Facts of Linux on x86-64 that no header of its own gives. Freestanding. */
#ifndef SKIDLESS_PROCESS_ABI_H
#define SKIDLESS_PROCESS_ABI_H

#define USER_CS	       0x33 /* 64-bit code */
#define USER_SS	       0x2b
#define SYSCALL_LENGTH 2

/* Where sigreturn finds the address to return to, from the stack pointer (struct ucontext). */
#define FRAME_RIP 168

#endif
