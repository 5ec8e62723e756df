/* Marks in awkward places. With an argument, it makes its code writable first. */
#include "marks.inc"

_start:	cmpq	$1, (%rsp)
	je	1f
	mov	$_start, %edi
	mov	$4096, %esi
	mov	$7, %edx		/* PROT_READ, PROT_WRITE and PROT_EXEC */
	system	SYS_mprotect
1:	handle	10, on_signal		/* SIGUSR1 */
	end				/* of nothing */
	end
	mov	$1, %ebp

round:	call	work
	call	raise
	begin
	end
	mov	%rbp, %r11
	stc
	begin				/* flags and registers pass through */
	adc	$-1, %r11
	expect	%rbp, %r11
	call	work
	begin
	call	raise
	call	*pointer(%rip)
	end				/* the target of a return */
	jmp	2f
	ud2
2:	end				/* and of a jump */
	call	work
	call	begins
	call	work
	call	ends
	add	$139, %ebp
	cmp	$700, %ebp
	jb	round

	begin				/* and never ended */
	exit	0

begins:	begin
	ret
ends:	end
	ret

work:	mov	%ebp, %ecx
3:	test	$1, %cl
	jz	4f
	add	%rcx, cell(%rip)
4:	dec	%ecx
	jnz	3b
	ret

raise:	system	SYS_getpid
	mov	%eax, %edi
	mov	$10, %esi
	system	SYS_kill
	ret

on_signal:
	mov	cell(%rip), %rax
	begin
	inc	%rax
	end
	ret

	.data
cell:	.quad	0
pointer: .quad	work
