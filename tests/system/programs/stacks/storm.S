/*
 * A timer interrupts calls and returns at arbitrary points, with the stack 32 deep or nearly so.
 * The handler makes no call and no return, so the calls of a round are always the same: 30 of
 * descend, then 500 times an indirect one of middle, which calls the next instruction and leaf.
 */
#include "check.inc"

_start:	handle	14, on_alarm		/* SIGALRM */
	mov	$2000, %ebp
round:	xor	%edi, %edi		/* ITIMER_REAL */
	mov	$soon, %esi
	xor	%edx, %edx
	system	SYS_setitimer
	mov	$30, %r12d
first:	call	descend
	dec	%ebp
	jnz	round
	exit	0

descend:
	dec	%r12d
	jz	bottom
deeper:	call	descend
	ret
bottom:	mov	$500, %ebx
	mov	$middle, %r13d
turn:	call	*%r13
	dec	%ebx
	jnz	turn
	ret

middle:	call	next
next:	pop	%rax
last:	call	leaf
	ret
leaf:	ret

on_alarm:
	pop	%rax
	system	SYS_rt_sigreturn

	.data
soon:	.quad	0, 0, 0, 8		/* microseconds */
