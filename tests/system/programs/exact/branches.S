/*
 * Every kind of branch, a thousand times round. Outside the loop are 2 + 3 instructions. A round
 * has 21, and one more when ebx is odd.
 *
 *	instructions			5 + 1000 * 21 + 500		= 21505
 *	br_inst_retired.cond_taken	jz 500, loop 2000, jnz 999	= 3499
 *	br_inst_retired.cond_ntaken	jz 500, loop 1000, jrcxz 1000, jnz 1	= 2501
 *	conditional-branches		3499 + 2501			= 6000
 *	calls				3 a round			= 3000
 *	returns				3 a round			= 3000
 *	indirect-branches		2 calls and 2 jumps a round	= 4000
 *	taken-branches			3499 + 3000 + 3000 + 3000 jumps	= 12499
 *	branches			12499 + 2501			= 15000
 *	loads				3 returns and 2 pointers a round	= 5000
 *	stores				the calls			= 3000
 *	mem_inst_retired.any		one call both loads and stores	= 7000
 */
#include "check.inc"

_start:	mov	$1000, %ebx
	mov	$leaf, %r12d
round:	test	$1, %bl			/* 1 */
	jz	1f
	nop
1:	call	leaf			/* 3, 4 */
	call	*%r12
	call	*function(%rip)		/* 7, 8 */
	jmp	2f
	ud2
2:	mov	$3f, %eax		/* 10 */
	jmp	*%rax
	ud2
3:	jmp	*label(%rip)		/* 12 */
	ud2
4:	mov	$3, %ecx
	jrcxz	wrong
5:	loop	5b			/* 15 to 17 */
	nop
	lea	8(%rsp), %rax
	dec	%ebx			/* 20 */
	jnz	round
	exit	0
wrong:	ud2
leaf:	ret

	.data
function: .quad	leaf
label:	.quad	4b
