/* Works inside a call, before and after code that runs natively up to the next system call. */
#include "check.inc"

.macro	work
	mov	$5000, %ebx
1:	call	leaf
	dec	%ebx
	jnz	1b
.endm

_start:	call	before
leaf:	ret

before:	work
	mov	%gs:_start, %eax
	system	SYS_getpid
after:	work
	exit	0
