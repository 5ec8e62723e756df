/* The runtime's bytes, as data of the supervisor. */
	.section .rodata
	.balign 8
	.globl runtime_image, runtime_image_end
	.hidden runtime_image, runtime_image_end
runtime_image:
	.incbin "runtime.bin"
runtime_image_end:

	.section .note.GNU-stack, "", @progbits
