/*
 * A call writes its own return address and nothing else, and a return writes nothing. A translator
 * that predicts returns with real calls is tempted to leave a cache address in or near that slot.
 */
#include "check.inc"

.macro	check_call instruction:vararg
	.irp	offset, -16, -24, -32, -128, -136, -256
	mov	%rbx, \offset(%rsp)
	.endr
	mov	$.Lback\@, %ebp
	\instruction
.Lback\@:
	expect	%rbp, -8(%rsp)
	.irp	offset, -16, -24, -32, -128, -136, -256
	expect	%rbx, \offset(%rsp)
	.endr
.endm

_start:	mov	$5000, %ebx
	mov	$callee, %r12d
1:	check_call call callee
	check_call call *%r12
	check_call call *pointer(%rip)
	dec	%ebx
	jnz	1b
	exit	0

callee:	expect	%rbp, (%rsp)
	ret

	.data
pointer: .quad	callee
