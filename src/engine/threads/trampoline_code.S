/* Makes the rest of a call, and returns to the program as the whole call would have. */
	.section .rodata
	.globl	trampoline_code
	.hidden	trampoline_code
trampoline_code:
	syscall
	test	%rax, %rax
	jns	1f
	xor	%eax, %eax
1:	add	values(%rip), %rax
	.set	n, 1
	.irp	register, rdi, rsi, rdx, r10, r8, r9, rcx
	mov	values + 8 * n(%rip), %\register
	.set	n, n + 1
	.endr
	lea	-128(%rsp), %rsp	/* past the red zone */
	push	%r11
	popf
	lea	128(%rsp), %rsp
	jmp	*%rcx
	.org	trampoline_code + 96	/* TRAMPOLINE_CODE_SIZE */
values:

	.section .note.GNU-stack, "", @progbits
