/* A far return and iretq, which some programs use to serialise. They load cs as well as rip. */
#include "check.inc"

_start:	mov	%rsp, %rbx
	mov	%cs, %ecx
	mov	%ss, %edx
	push	%rcx
	push	$1f
	lretq
	ud2
1:	push	%rdx
	push	%rbx
	pushf
	push	%rcx
	push	$2f
	iretq
	ud2
2:	expect	%rbx, %rsp
	exit	0
