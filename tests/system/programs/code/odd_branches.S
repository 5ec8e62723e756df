/* Branches that compilers seldom emit, and that break the usual ways of rewriting one. */
#include "check.inc"

_start:	mov	$2000, %r15d
	mov	%rsp, %r14
round:	xor	%ebx, %ebx

	push	$count
	push	$0
	call	*8(%rsp)		/* reads its target before it pushes */
	movq	$count, -8(%rsp)
	call	*-8(%rsp)		/* the push overwrites the target */
	call	pops_8
	call	pops_8
	expect	$2, %rbx
	expect	%r14, %rsp

	mov	$count, %eax
	call	retpoline
	push	$1f
	ret				/* with no call */
1:	call	2f			/* with no return */
2:	pop	%rax
	expect	$2b, %rax
	call	skips_2_bytes
	ud2
	bnd call count
	mov	$3f, %eax
	notrack jmp *%rax
3:	mov	$0xffffffff00000000, %rax
	addr32 call *pointer(%eax)	/* the address is cut to 32 bits */
	expect	$5, %rbx

	mov	$3, %ecx
4:	inc	%rbx
	.fill	120, 1, 0x90		/* nearly out of a loop's reach already */
	loop	4b
	jrcxz	5f
	ud2
5:	bts	$32, %rcx
	jrcxz	wrong
	jecxz	6f
wrong:	ud2
6:	mov	$9, %ecx
7:	cmp	$6, %ecx
	loopne	7b
8:	cmp	$5, %ecx
	loope	8b
	expect	$3, %rcx

	call	overlap			/* the same bytes, decoded in two ways */
	call	overlap + 1
	expect	$9, %rbx
	expect	%r14, %rsp
	dec	%r15d
	jnz	round
	exit	0

count:	inc	%rbx
	rep ret
pops_8:	ret	$8
skips_2_bytes:
	addq	$2, (%rsp)
	ret
retpoline:
	call	2f
1:	pause
	lfence
	jmp	1b
2:	mov	%rax, (%rsp)
	ret
overlap: mov	$0xc3c3ff48, %eax	/* holds inc %rbx; ret */
	ret

	.data
pointer: .quad	count
