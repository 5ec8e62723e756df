/*
 * syscall leaves its own next address in rcx and the flags in r11, and keeps every other register:
 * for a call that runs in the cache, for one that the tracer stops at, and for an unknown one.
 */
#include "check.inc"

.macro	check_syscall number
	.irp	register, rbx, rdx, rsi, rdi, rbp, r8, r9, r10, r12, r13, r14
	mov	%r15, %\register
	.endr
	push	$0xa93
	popf
	system	\number
.Lnext\@:
	expect	$.Lnext\@, %rcx
	expect	$0xa93, %r11
	.irp	register, rbx, rdx, rsi, rdi, rbp, r8, r9, r10, r12, r13, r14
	expect	%r15, %\register
	.endr
.endm

_start:	mov	$-21, %r15		/* as any argument, it makes these calls fail */
1:	check_syscall SYS_getppid
	check_syscall SYS_mprotect
	check_syscall SYS_munmap
	check_syscall SYS_rt_sigaction
	check_syscall SYS_execve
	check_syscall SYS_clone3
	check_syscall 1000
	expect	$-38, %rax		/* ENOSYS */
	add	$2, %r15
	js	1b
	exit	0
