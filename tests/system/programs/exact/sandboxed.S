/*
 * Calls that the supervisor makes on a thread's behalf count once each, whether they succeed or not:
 * mlockall, unshare, munmap of the range where the cache is, and seccomp, with and without TSYNC.
 *
 *	instructions	3 + 3 + 4 + 7 + 2 * 5 + 1 + 100 * 2 + 3	= 231
 */
#include "check.inc"

_start:	mov	$1, %edi		/* MCL_CURRENT */
	system	SYS_mlockall
	mov	$0x08000000, %edi	/* CLONE_NEWIPC */
	system	SYS_unshare
	mov	$0x555530000000, %rdi
	mov	$4096, %esi
	system	SYS_munmap
	mov	$38, %edi		/* PR_SET_NO_NEW_PRIVS */
	mov	$1, %esi
	xor	%edx, %edx
	xor	%r10d, %r10d
	xor	%r8d, %r8d
	system	SYS_prctl
	.irp	flags, 0, 1
	mov	$1, %edi		/* SECCOMP_SET_MODE_FILTER */
	mov	$\flags, %esi
	mov	$filter, %edx
	system	SYS_seccomp
	.endr
	mov	$100, %ecx
1:	dec	%ecx
	jnz	1b
	exit	0

	.data
filter:	.quad	1, allow
allow:	.long	6, 0x7fff0000		/* BPF_RET, SECCOMP_RET_ALLOW */
