/* Inside two calls, forks a child that execs the program again, with an argument. All three work. */
#include "check.inc"

_start:	mov	%rsp, %rbp
	call	outer
	exit	0

outer:	call	inner
	jmp	work

inner:	cmpq	$1, (%rbp)		/* argc */
	jne	work
	system	SYS_fork
	test	%eax, %eax
	jz	child
	mov	$-1, %edi
	xor	%esi, %esi
	xor	%edx, %edx
	xor	%r10d, %r10d
	system	SYS_wait4
	jmp	work

child:	call	work
	mov	8(%rbp), %rdi
	push	$0
	push	%rdi
	push	%rdi
	mov	%rsp, %rsi
	xor	%edx, %edx
	system	SYS_execve
	exit	1

work:	mov	$5000, %ebx
1:	call	leaf
	dec	%ebx
	jnz	1b
leaf:	ret
