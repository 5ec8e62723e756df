/*
 * A loop of four taken branches. The table has the events since the taken branch before, up to and
 * including the one named. A branch counter stops at 3.
 *
 *			instructions	loads	stores	branches	calls	returns
 *	the_jump	4		2	1	1		0	0
 *	the_call	7		5	1	2		1	0
 *	the_return	1		1	0	1		0	1
 *	the_loop	6		0	2	3		0	0
 *	a turn		18		8	4	7		1	1
 */
#include "check.inc"

_start:	mov	$1000000, %ebx
turn:	mov	cell, %rax
	mov	cell, %rax
	mov	%rax, cell
the_jump:
	jmp	1f
	ud2
1:	.rept	5
	mov	cell, %rax
	.endr
	jo	wrong
the_call:
	call	the_return
	mov	%rax, cell
	mov	%rax, cell
	jo	wrong
	jo	wrong
	dec	%ebx
the_loop:
	jnz	turn
	exit	0
wrong:	ud2
the_return:
	ret

	.data
cell:	.quad	0
