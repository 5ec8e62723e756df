/*
 * A leaf keeps data in the 128 bytes below rsp across every kind of jump and a system call.
 * One push by generated code would destroy it.
 */
#include "check.inc"

_start:	mov	$20000, %ebx
round:	mov	$-16, %rcx
1:	lea	(%rbx,%rcx), %rax
	mov	%rax, (%rsp,%rcx,8)
	inc	%rcx
	jnz	1b

	lea	2f(%rip), %rax
	jmp	*%rax
2:	jmp	*target(%rip)
landed:	test	$255, %bl
	jnz	3f
	system	SYS_getppid

3:	mov	$-16, %rcx
4:	lea	(%rbx,%rcx), %rax
	expect	%rax, "(%rsp,%rcx,8)"
	inc	%rcx
	jnz	4b
	dec	%ebx
	jnz	round
	exit	0

	.data
target:	.quad	landed
