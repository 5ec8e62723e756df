/*
 * A timer interrupts a loop of marks at arbitrary points. Each of its 1000 * 200 turns has 7
 * instructions in a region, one of them a conditional branch that is taken. The output is a
 * quadword: how many signals came in a region. Each of those adds the handler's 6 + 2 instructions.
 */
#include "marks.inc"

_start:	handle	14, on_alarm		/* SIGALRM */
	mov	$1000, %ebp
round:	xor	%edi, %edi		/* ITIMER_REAL */
	mov	$soon, %esi
	xor	%edx, %edx
	system	SYS_setitimer
	mov	$200, %ebx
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
	dec	%ebp
	jnz	round

	xor	%edi, %edi		/* SIG_BLOCK */
	mov	$everything, %esi
	xor	%edx, %edx
	mov	$8, %r10d
	system	SYS_rt_sigprocmask
	mov	$1, %edi
	mov	$within, %esi
	mov	$8, %edx
	system	SYS_write
	exit	0

on_alarm:
	mov	168(%rdx), %rax		/* the address that it will return to */
	sub	$inside, %rax
	cmp	$outside - inside, %rax
	adcq	$0, within(%rip)
	nop
	ret

	.data
soon:	.quad	0, 0, 0, 8		/* microseconds */
everything: .quad -1
within:	.quad	0
