/*
 * A timer interrupts a loop of marks at arbitrary points, until 300 signals have come in a region.
 * Each turn has 7 instructions in a region, one of them a conditional branch that is taken, and each
 * of those signals adds the handler's 6 + 2. The output is two quadwords: the signals and the turns.
 */
#include "marks.inc"

_start:	handle	14, on_alarm		/* SIGALRM */
round:	btsl	$0, armed(%rip)
	jc	1f
	incb	soon + 24(%rip)		/* the shortest delays are over before the call is */
	andb	$63, soon + 24(%rip)
	jnz	2f
	incb	soon + 24(%rip)
2:	xor	%edi, %edi		/* ITIMER_REAL */
	mov	$soon, %esi
	xor	%edx, %edx
	system	SYS_setitimer
1:	mov	$250, %ebx
	add	%rbx, turns(%rip)
turn:	end
	add	%rbx, %rdx
	begin
inside:	add	%rbx, %rdx
	begin
	test	%ebx, %ebx
branch:	jnz	1f
	ud2
1:	end
	add	%rbx, %rdx
	end
outside: dec	%ebx
	jnz	turn
	cmpq	$300, within(%rip)
	jb	round

	xor	%edi, %edi		/* SIG_BLOCK */
	mov	$everything, %esi
	xor	%edx, %edx
	mov	$8, %r10d
	system	SYS_rt_sigprocmask
	mov	$1, %edi
	mov	$within, %esi
	mov	$16, %edx
	system	SYS_write
	exit	0

on_alarm:
	mov	168(%rdx), %rax		/* the address that it will return to */
	sub	$inside, %rax
	cmp	$outside - inside, %rax
	adcq	$0, within(%rip)
	movl	$0, armed(%rip)
	ret

	.data
soon:	.quad	0, 0, 0, 0		/* microseconds */
everything: .quad -1
within:	.quad	0
turns:	.quad	0
armed:	.long	0
