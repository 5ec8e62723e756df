/*
 * Marks that limit `skidless stat --regions`, and `record` too, to a part of a program:
 *
 *	SKIDLESS_REGION_BEGIN();
 *	work();
 *	SKIDLESS_REGION_END();
 *
 * Each is one NOP, so they can stay in a program that runs natively, and they need no library. The
 * compiler moves no access to memory across one. A region belongs to the thread that begins it,
 * and regions nest.
 */
#ifndef SKIDLESS_REGIONS_H
#define SKIDLESS_REGIONS_H

/* A mark is the eight bytes of nopl SIGNATURE(%rax, %rax, 1). */
#define SKIDLESS_MARK_OPCODE	      0x00841f0f
#define SKIDLESS_MARK_SIGNATURE_BEGIN 0x424c4b53 /* "SKLB" */
#define SKIDLESS_MARK_SIGNATURE_END   0x454c4b53 /* "SKLE" */

#if defined(__GNUC__) && defined(__x86_64__)
#define SKIDLESS_MARK(signature)                                         \
	__asm__ __volatile__(".long %c0, %c1"                            \
			     :                                           \
			     : "i"(SKIDLESS_MARK_OPCODE), "i"(signature) \
			     : "memory")
#elif defined(__GNUC__)
#define SKIDLESS_MARK(signature) __asm__ __volatile__("" : : : "memory")
#else
#define SKIDLESS_MARK(signature) ((void)0)
#endif

#define SKIDLESS_REGION_BEGIN() SKIDLESS_MARK(SKIDLESS_MARK_SIGNATURE_BEGIN)
#define SKIDLESS_REGION_END()	SKIDLESS_MARK(SKIDLESS_MARK_SIGNATURE_END)

#endif
