/*
 * What is a load and what is a store, a hundred times round. Outside the loop are 1 + 3
 * instructions. A round has 8 that touch no memory, 7 that read, 5 that write and 6 that do both.
 *
 *	instructions		4 + 100 * 26	= 2604
 *	loads			100 * (7 + 6)	= 1300
 *	stores			100 * (5 + 6)	= 1100
 *	mem_inst_retired.any	100 * 18	= 1800
 *	branches		the jnz		= 100
 *	taken-branches		all but the last	= 99
 */
#include "check.inc"

_start:	mov	$100, %ebx
round:	lea	buffer(%rip), %rsi	/* neither */
	lea	512(%rsi), %rdi
	nopl	8(%rsi)
	mov	$5, %ecx

	push	%rbx			/* stores */
	mov	%rbx, buffer(%rip)
	movups	%xmm0, (%rsi)
	setz	(%rsi)
	rep stosb

	pop	%rax			/* loads */
	mov	(%rsi), %rax
	cmpq	$1, buffer(%rip)
	cmovo	(%rsi), %rax
	prefetcht0 (%rsi)
	addps	(%rsi), %xmm0
	cmpsb

	mov	$7, %ecx		/* neither */
	rep movsb			/* both */
	incl	(%rsi)
	xchg	%rax, (%rsi)
	lock cmpxchg %rbx, (%rsi)
	push	(%rsi)
	pop	(%rdi)

	pause				/* neither */
	dec	%ebx
	jnz	round
	exit	0

	.bss
	.balign	16
buffer:	.skip	1024
