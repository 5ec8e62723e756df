/* The page's files, each as a C string. */
	.macro text name, files:vararg
	.globl \name
	.hidden \name
\name:
	.irp file, \files
	.incbin "\file"
	.endr
	.byte 0
	.endm

	.section .rodata
	text page_markup, page.html
	text page_style, page.css
	text page_script, PAGE_SCRIPTS

	.section .note.GNU-stack, "", @progbits
