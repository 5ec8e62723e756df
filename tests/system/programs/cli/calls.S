/* 400,004 instructions: 100,000 turns of a call, a return and a conditional branch. */
	.globl	_start
_start:
	mov	$100000, %ebx
1:	call	leaf
	dec	%ebx
	jnz	1b
	mov	$60, %eax
	xor	%edi, %edi
	syscall

leaf:
	ret

	.section .note.GNU-stack, "", @progbits
