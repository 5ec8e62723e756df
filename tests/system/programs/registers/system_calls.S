/*
 * A call that fails, one that raises a signal as it returns, one that a signal cuts short, and one
 * that never returns.
 */
#include "check.inc"

_start:	handle	10, on_user		/* SIGUSR1 */
	mov	$-1, %edi
	mov	$SYS_close, %eax
fails:	syscall
	system	SYS_getpid
	mov	%eax, %edi
	mov	$10, %esi
	movq	%rsi, %xmm3
	mov	$SYS_kill, %eax
raises:	syscall
	handle	14, on_user		/* SIGALRM */
	xor	%edi, %edi		/* ITIMER_REAL */
	mov	$often, %esi
	xor	%edx, %edx
	system	SYS_setitimer
	mov	$SYS_pause, %eax
waits:	syscall
	xor	%edi, %edi
	mov	$SYS_exit_group, %eax
ends:	syscall

on_user: ret

	.data
often:	.quad	0, 20000, 0, 20000	/* microseconds */
