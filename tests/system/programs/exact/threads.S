/*
 * Three threads run the same loop at once, for 3, 2 and 1 times 4000 rounds, and the first thread
 * for 4000. Nobody waits: each ends by itself, and the process with the last.
 *
 * The first thread: 1 + 3 * 9 + 1 + (1 + 4000 * 4 + 3) = 16033.
 * Thread K: 2 + (1 + K * 4000 * 4 + 3), so 48006, 32006 and 16006.
 *
 *	instructions	16033 + 48006 + 32006 + 16006	= 112051
 *	calls		7 * 4000			= 28000
 */
#include "check.inc"

_start:	mov	$3, %ebx
1:	mov	$0x10f00, %edi		/* CLONE_VM, FS, FILES, SIGHAND and THREAD */
	imul	$4096, %ebx, %esi
	add	$stacks, %esi
	system	SYS_clone
	test	%eax, %eax
	jz	count
	dec	%ebx
	jnz	1b
	inc	%ebx

count:	imul	$4000, %ebx
2:	call	leaf
	dec	%ebx
	jnz	2b
	xor	%edi, %edi
	system	SYS_exit
leaf:	ret

	.bss
stacks:	.skip	3 * 4096
