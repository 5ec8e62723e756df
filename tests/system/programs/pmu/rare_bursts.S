/* Two hundred bursts of 40 loads in a row, with 100 modelled microseconds between them. */
#include "check.inc"

_start:	mov	$200, %ebx
1:	mov	$50000, %ecx
2:	dec	%ecx
	jnz	2b
burst:	.rept	40
	mov	(%rsp), %rax
	.endr
	dec	%ebx
	jnz	1b
	exit	0
