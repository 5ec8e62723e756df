/*
 * Dies by SIGSEGV in the middle of a block. What ran before counts, and the rest does not.
 *
 *	instructions	1 + 1000 + 2	= 1003
 *	loads		none retired	= 0
 */
#include "check.inc"

_start:	mov	$1000, %ecx
1:	loop	1b
	nop
	nop
	mov	(%rcx), %eax
	nop
	exit	0
