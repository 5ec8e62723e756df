/* A loop with one branch in every @length instructions, for so many modelled milliseconds. */
.macro	phase name, length, milliseconds
	mov	$\milliseconds * 1000000 / \length, %ecx
\name:	.rept	\length - 2
	nop
	.endr
	dec	%ecx
\name\()_branch:
	jnz	\name
.endm
