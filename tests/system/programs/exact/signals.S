/*
 * Each of 200 rounds sends itself a signal, and faults in the middle of a block. A delivery is
 * not a branch, and the faulting load never retires: its handler skips it.
 *
 * A round is 4 to send, 1 + 2 in that handler, 2 before the fault, 2 + 2 in its handler, a loop of
 * 1 + 5 and 2 to go round: 21. Before come 2 * 6 + 2 + 2, and after 3.
 *
 *	instructions	19 + 200 * 21			= 4219
 *	branches	200 * (2 returns + 5 + 1)	= 1600
 *	taken-branches	200 * (2 + 4) + 199		= 1399
 *	loads		200 * (2 returns + the add)	= 600
 *	stores		the add				= 200
 */
#include "check.inc"

_start:	handle	10, on_user		/* SIGUSR1 */
	handle	11, on_fault		/* SIGSEGV */
	system	SYS_getpid
	mov	%eax, %ebp
	mov	$200, %ebx
round:	mov	%ebp, %edi
	mov	$10, %esi
	system	SYS_kill
	nop
	xor	%eax, %eax
	mov	(%rax), %eax		/* two bytes */
	mov	$5, %ecx
1:	loop	1b
	dec	%ebx
	jnz	round
	exit	0

on_fault:
	addq	$2, 168(%rdx)		/* rip in the context */
on_user: ret
