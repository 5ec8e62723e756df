/*
 * Linked into each hazard. If the environment has IN_WINDOW, the program spins until a window has
 * just opened on it, and so starts in that window however short it is.
 *
 * A system call would end the window, so it asks the x87 unit, which keeps the real address of its
 * last instruction. That is the one thing of the code cache that the translator cannot hide.
 */
#include "check.inc"

#define NO_WINDOW 99 /* the exit status, after some seconds */
#define TRIES	  (1 << 28)
#define FPU_IP	  12 /* in what fnstenv stores */

/* As a constructor, it gets the environment in %rdx. */
await_window:
	movabs	$0x4f444e49575f4e49, %rax	/* "IN_WINDO" */
1:	mov	(%rdx), %rsi
	add	$8, %rdx
	test	%rsi, %rsi
	jz	4f
	cmp	%rax, (%rsi)
	jne	1b
	movb	$'_', (%rsi)			/* so that what it starts does not wait too */
	lea	3f(%rip), %rdx
	mov	$TRIES, %ecx
2:	fninit
3:	fldz
	fnstenv	-32(%rsp)
	mov	FPU_IP-32(%rsp), %eax
	/* Some CPUs lose the address in a context switch, so it must be the same twice. */
	xchg	%eax, %esi
	cmp	%eax, %esi
	cmovne	%edx, %eax
	test	%eax, %eax
	cmovz	%edx, %eax
	cmp	%eax, %edx
	jne	5f
	dec	%ecx
	jnz	2b
	exit	NO_WINDOW
5:	fninit
4:	ret

/* The entry of a program that has no libc to run constructors. */
	.globl	start_in_window
start_in_window:
	mov	(%rsp), %rax
	lea	16(%rsp, %rax, 8), %rdx
	call	await_window
	jmp	_start

	.section .init_array, "aw"
	.balign	8
	.quad	await_window
