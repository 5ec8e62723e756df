/* A 32-bit program that exits with 100. In 64-bit mode its inc would be a REX prefix. */
	.section .note.GNU-stack, "", @progbits
	.text
	.globl	_start
_start:	xor	%ebx, %ebx
	mov	$100, %ecx
1:	inc	%ebx
	loop	1b
	mov	$1, %eax
	int	$0x80
