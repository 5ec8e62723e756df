/*
 * Translating ahead meets bytes that never run: data after a call that does not return, and
 * branches into nothing. None of it is a reason to fail or to leave the cache.
 */
#include "check.inc"

_start:	xor	%eax, %eax
	jnz	garbage
	jnz	_start + 0x10000000
	jnz	data
	jnz	uses_gs
	call	finish
garbage: .byte	0x06, 0xff, 0xff, 0xd5, 0x62
uses_gs: mov	%gs:0, %rax
	int	$0x80
finish:	exit	0

	.data
data:	.quad	0
