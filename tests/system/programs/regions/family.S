/*
 * The instructions that each of five threads runs in a region:
 *
 *	the first			7 to start a thread, 4 to fork, 1	= 12
 *	a thread started outside						= 0
 *	another, with a region of its own	1 + 100 * 2 + 1			= 202
 *	a thread started inside		2 + 1 + 1000 * 2 + 3			= 2006
 *	a child that execs		2 + 5, then 2 + 1 + 10 * 2 + 1		= 31
 */
#include "marks.inc"

/* Seven instructions, and two in the new thread. None uses its stack. */
.macro	thread function
	mov	$0x10f00, %edi		/* CLONE_VM, FS, FILES, SIGHAND and THREAD */
	xor	%esi, %esi
	xor	%edx, %edx
	system	SYS_clone
	test	%eax, %eax
	jz	\function
.endm

.macro	spin rounds
	mov	$\rounds, %ecx
1:	dec	%ecx
	jnz	1b
.endm

_start:	cmpq	$1, (%rsp)
	jne	after_exec
	thread	spins
	thread	has_its_own
	begin
	thread	spins
	system	SYS_fork
	test	%eax, %eax
	jz	child
	end
	mov	%eax, %edi
	xor	%esi, %esi
	xor	%edx, %edx
	xor	%r10d, %r10d
	system	SYS_wait4

spins:	spin	1000
leave:	xor	%edi, %edi
	system	SYS_exit

has_its_own:
	begin
	spin	100
	end
	jmp	spins

child:	mov	$self, %edi
	mov	$arguments, %esi
	xor	%edx, %edx
	system	SYS_execve
	ud2

after_exec:
	spin	10
	end
	jmp	spins

	.data
self:	.asciz	"/proc/self/exe"
arguments: .quad self, self, 0
