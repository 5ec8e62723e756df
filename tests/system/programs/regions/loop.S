/*
 * A region is entered a million times. Each time it runs a call, a load, a return, a store and its
 * end mark. The whole program is 1 + 1000000 * 12 + 3 instructions.
 */
#include "marks.inc"

_start:	mov	$1000000, %ebx
1:	call	leaf
	begin
inside:	call	leaf
back:	mov	%rax, cell(%rip)
last:	end
	nop
	dec	%ebx
	jnz	1b
	exit	0

leaf:	mov	cell(%rip), %rax
leaves:	ret

	.data
cell:	.quad	0
