/*
 * A timer interrupts a loop at arbitrary points. It is set afresh in each of 1000 rounds, so that
 * slow deliveries cannot starve the loop. The handler counts its calls, and that quadword is the
 * output. Each call adds 4 instructions (2 loads, 1 store, 1 return) to these:
 *
 * A round is 5 + 1 + 2000 * 11 + 2 = 22008. Before come 6 + 1, and after 6 + 5 + 3.
 *
 *	instructions	21 + 1000 * 22008			= 22008021
 *	taken-branches	1000 * (2000 * 5 + 1000 + 1999) + 999	= 12999999
 *	returns		1000 * 2000 * 2				= 4000000
 *	loads		1000 * 2000 * (2 returns + 2)		= 8000000
 *	stores		1000 * 2000 * 2 calls			= 4000000
 */
#include "check.inc"

_start:	handle	14, on_alarm		/* SIGALRM */
	mov	$1000, %ebp
round:	xor	%edi, %edi		/* ITIMER_REAL */
	mov	$soon, %esi
	xor	%edx, %edx
	system	SYS_setitimer
	mov	$2000, %ebx
turn:	call	leaf			/* 1, 2 */
	mov	$leaf, %eax
	call	*%rax			/* 4, 5 */
	test	$1, %bl
if_even: jz	even
	add	(%rsp), %rdx		/* 8, on either side */
	jmp	*label(%rip)
even:	sub	(%rsp), %rdx
	jmp	*label(%rip)
3:	dec	%ebx			/* 10 */
next_turn: jnz	turn
	dec	%ebp
next_round: jnz	round

	xor	%edi, %edi		/* SIG_BLOCK */
	mov	$everything, %esi
	xor	%edx, %edx
	mov	$8, %r10d
	system	SYS_rt_sigprocmask
	mov	$1, %edi
	mov	$calls, %esi
	mov	$8, %edx
	system	SYS_write
	exit	0

on_alarm:
	incq	calls(%rip)
leaf:	ret

	.data
soon:	.quad	0, 0, 0, 8		/* microseconds */
label:	.quad	3b
everything: .quad -1
calls:	.quad	0
