/*
 * A parent, a forked child, and a vforked child that runs this program again with an argument.
 * The system call that makes a child retires in the parent only. spin(N) is N + 3 instructions with
 * its call, and reap is 8.
 *
 * The parent: 2 + spin(1000) + 2 * (4 + reap) + spin(500) + 3 = 1535.
 * The forked child: 2 + spin(2000) + 3 = 2008.
 * The other: 2 + spin(300) + 6, and after exec 2 + spin(3000) + 3: 3319.
 *
 *	instructions	1535 + 2008 + 3319	= 6862
 *	calls		4 + 1 + 2		= 7
 */
#include "check.inc"

.macro	spin rounds
	mov	$\rounds, %ecx
	call	count_down
.endm

_start:	cmpq	$1, (%rsp)
	jne	again
	spin	1000
	system	SYS_fork
	test	%eax, %eax
	jz	forked
	call	reap
	system	SYS_vfork
	test	%eax, %eax
	jz	vforked
	call	reap
	spin	500
	exit	0

forked:	spin	2000
	exit	0

vforked: spin	300
	mov	8(%rsp), %rdi
	mov	%rdi, arguments(%rip)
	mov	$arguments, %esi
	xor	%edx, %edx
	system	SYS_execve
	ud2

again:	spin	3000
	exit	0

reap:	mov	%eax, %edi
	xor	%esi, %esi
	xor	%edx, %edx
	xor	%r10d, %r10d
	system	SYS_wait4
	ret

count_down:
	loop	count_down
	ret

	.data
arguments: .quad 0, word, 0
word:	.asciz	"again"
