/*
 * Every combination of the arithmetic flags and DF survives every kind of transfer, and the
 * instructions that only seem to overwrite flags. Counting and look-ups must not disturb them.
 */
#include "check.inc"

#define FLAGS 0xcd5

.macro	across code:vararg
	xor	%ecx, %ecx
	push	%rbx
	popf
	\code
	jmp	.Lread\@
	ud2
.Lread\@:
	pushf
	pop	%rax
	and	$FLAGS, %eax
	expect	%rbx, %rax
.endm

.macro	block_with code:vararg
	jmp	.Lblock\@
.Lblock\@:
	\code
.endm

_start:	mov	$128 * 40, %ebp
	mov	$leaf, %r12d
	xor	%ebx, %ebx
1:	across	call leaf
	across	call *%r12
	across	call jumps
	across	call enters_kernel
	across	block_with shl %cl, %rdx	/* a count of 0 leaves the flags */
	across	block_with shl $0, %rdx
	across	block_with shl $32, %edx	/* the count is masked to 0 */
	across	block_with shld %cl, %rax, %rdx
	across	block_with repe cmpsb
	sub	$FLAGS, %ebx			/* the next subset of FLAGS */
	and	$FLAGS, %ebx
	dec	%ebp
	jnz	1b
	exit	0

jumps:	jc	1f
	nop
1:	jo	2f
	nop
2:	jrcxz	3f
	ud2
3:	jmp	*%r12

enters_kernel:
	system	SYS_getppid
leaf:	ret
