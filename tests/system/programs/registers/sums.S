/*
 * After turn n of the loop, rbx is n, r10 is 1 + 2 + ... + n, r11 is 3 n, and the halves of xmm7
 * are n and 2 n. A timer interrupts it at arbitrary points; the handler has no call.
 */
#include "check.inc"

_start:	handle	14, on_alarm		/* SIGALRM */
	movups	steps(%rip), %xmm15
	mov	$300, %ebp
	xor	%r10d, %r10d
round:	xor	%edi, %edi		/* ITIMER_REAL */
	mov	$soon, %esi
	xor	%edx, %edx
	system	SYS_setitimer
	lea	(%rbx,%rbx,2), %r11
	mov	$200, %ecx
turn:	inc	%rbx
	add	%rbx, %r10
	add	$3, %r11
	paddq	%xmm15, %xmm7
	test	$1, %bl			/* flags that nothing reads */
	call	leaf
	dec	%ecx
	jnz	turn
	dec	%ebp
	jnz	round
	exit	0

on_alarm:
leaf:	ret

	.data
soon:	.quad	0, 0, 0, 8		/* microseconds */
steps:	.quad	1, 2
