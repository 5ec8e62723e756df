/* rsp counts a loop and points at nothing, so generated code cannot use the stack at all. */
#include "check.inc"

_start:	mov	$100000, %esp
	xor	%ebx, %ebx
1:	add	%rsp, %rbx
	mov	%esp, %eax
	and	$1, %eax
	jmp	*table(,%rax,8)
odd:	inc	%rbx
even:	dec	%rsp
	jnz	1b
	system	SYS_getppid
	expect	$0, %rsp
	mov	$100000 * 100001 / 2 + 50000, %rax
	expect	%rax, %rbx
	exit	0

	.data
table:	.quad	even, odd
