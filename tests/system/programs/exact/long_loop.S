/*
 * More instructions than 32 bits can count. Its loop is 61 one-byte instructions and a branch, so
 * where any instruction lies follows from its number.
 *
 *	instructions	1 + 70000000 * 62 + 3	= 4340000004
 *	branches	one a round		= 70000000
 */
#include "check.inc"

_start:	mov	$70000000, %ecx		/* five bytes */
1:	.fill	61, 1, 0x90
	loop	1b
	exit	0
