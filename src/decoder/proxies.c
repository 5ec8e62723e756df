/*
 * The table of proxies. The encodings are those of Intel's specifications of APX and AVX10.2 and of
 * its reference of instruction set extensions. Instructions for the kernel alone are left out.
 */
#include "decoder/proxies.h"

#define SAME (-1)

/* Sets of mandatory prefixes. */
#define NP  (1 << PREFIX_NONE)
#define P66 (1 << PREFIX_66)
#define PF3 (1 << PREFIX_F3)
#define PF2 (1 << PREFIX_F2)
#define ANY (NP | P66 | PF3 | PF2)

/* What else an instruction must have to match a row. */
#define DIGIT(n)  (1 << (n)) /* in ModRM.reg; any of those that are given */
#define DIGITS	  0xff
#define W0	  (1 << 8)
#define NO_MEMORY (1 << 9)

struct opcode {
	int16_t space, map, prefix, byte;
};

struct proxy {
	uint8_t space, map, prefixes;
	uint8_t opcode, ignored; /* the bits of the opcode that may have any value */
	struct opcode as;
	uint16_t differences;
	uint16_t only;
};

/* clang-format off */
#define AS(...)		   .as = { __VA_ARGS__ }
#define INTEGER(map, byte) AS(LEGACY, map, PREFIX_NONE, byte)
#define UNCHANGED	   INTEGER(0, SAME)
#define LOAD		   INTEGER(0, 0x8b)
#define AS_VEX		   AS(VEX, SAME, SAME, SAME)

/* Vector proxies, by what they read from memory. IB adds an immediate byte. */
#define VEX_VECTOR    AS(VEX, 1, PREFIX_66, 0xfe)	/* vpaddd */
#define VEX_VECTOR_IB AS(VEX, 3, PREFIX_66, 0x0f)	/* vpalignr */
#define VEX_WORD      AS(VEX, 2, PREFIX_66, 0x79)	/* vpbroadcastw */
#define TILE	      AS(VEX, 2, PREFIX_F2, 0x4b)	/* tileloadd */
#define DWORDS	      AS(EVEX, 1, PREFIX_66, 0xdb)	/* vpandd; with W, vpandq */
#define DWORDS_IB     AS(EVEX, 3, PREFIX_66, 0x25)	/* vpternlogd; with W, vpternlogq */
#define WORDS	      AS(EVEX, 5, PREFIX_NONE, 0x58)	/* vaddph */
#define WORDS_IB      AS(EVEX, 3, PREFIX_NONE, 0x56)	/* vreduceph */
#define HALF_DWORDS   AS(EVEX, 1, PREFIX_NONE, 0x5a)	/* vcvtps2pd */
#define HALF_BYTES    AS(EVEX, 2, PREFIX_66, 0x30)	/* vpmovzxbw */
#define COMPARED_WORD AS(EVEX, 5, PREFIX_NONE, 0x2e)	/* vucomish */

/* The first row that matches counts. */
static const struct proxy proxies[] = {
	/* MOVRS, RAO-INT and USER_MSR */
	{ LEGACY, 2, NP | P66, 0x8a, 1, UNCHANGED, SIZED },			/* movrs */
	{ LEGACY, 2, PF3 | PF2, 0xf8, 0, LOAD, .only = NO_MEMORY },		/* urdmsr, uwrmsr */
	{ LEGACY, 2, ANY, 0xfc, 0, INTEGER(0, 0x01), ATOMIC | KEEPS_FLAGS },	/* aadd, aand, aor, axor */
	{ VEX, 7, PF3 | PF2, 0xf8, 0, INTEGER(0, 0xc7), .only = NO_MEMORY },	/* urdmsr, uwrmsr */
	{ EVEX, 7, PF3 | PF2, 0xf8, 0, INTEGER(0, 0xc7), .only = NO_MEMORY },

	/* CMPccXADD */
	{ VEX, 2, P66, 0xe0, 15, INTEGER(1, 0xc1), ATOMIC | USES_VVVV },
	{ EVEX, 2, P66, 0xe0, 15, INTEGER(1, 0xc1), ATOMIC | USES_VVVV },

	/* AVX-VNNI-INT8 and INT16, AVX-NE-CONVERT, AVX-IFMA, SHA512, SM3 and SM4 */
	{ VEX, 2, NP | PF3 | PF2, 0x50, 1, VEX_VECTOR },			/* vpdpb* */
	{ VEX, 2, NP | P66 | PF3, 0xd2, 1, VEX_VECTOR },			/* vpdpw* */
	{ VEX, 2, PF3, 0x72, 0, VEX_VECTOR },					/* vcvtneps2bf16 */
	{ VEX, 2, ANY, 0xb0, 0, VEX_VECTOR },					/* vcvtne[eo]*2ps */
	{ VEX, 2, P66 | PF3, 0xb1, 0, VEX_WORD },				/* vbcstne*2ps */
	{ VEX, 2, P66, 0xb4, 1, VEX_VECTOR },					/* vpmadd52* */
	{ VEX, 2, PF2, 0xcb, 0, VEX_VECTOR, .only = NO_MEMORY },		/* vsha512rnds2 */
	{ VEX, 2, PF2, 0xcc, 1, VEX_VECTOR, .only = NO_MEMORY },		/* vsha512msg* */
	{ VEX, 2, ANY, 0xda, 0, VEX_VECTOR },					/* vsm3msg*, vsm4* */
	{ VEX, 3, P66, 0xde, 0, VEX_VECTOR_IB },				/* vsm3rnds2 */
	{ EVEX, 2, PF3 | PF2, 0xda, 0, DWORDS },				/* vsm4* */

	/* AMX-TF32, FP16, COMPLEX, FP8, MOVRS and AVX512 */
	{ VEX, 2, P66, 0x48, 0, VEX_VECTOR, .only = NO_MEMORY },		/* tmmultf32ps */
	{ VEX, 2, PF2, 0x5c, 0, VEX_VECTOR, .only = NO_MEMORY },		/* tdpfp16ps */
	{ VEX, 2, NP | P66, 0x6c, 0, VEX_VECTOR, .only = NO_MEMORY },		/* tcmm* */
	{ VEX, 5, ANY, 0xfd, 0, VEX_VECTOR, .only = NO_MEMORY },		/* tdp*f8ps */
	{ VEX, 2, P66 | PF2, 0x4a, 0, TILE },					/* tileloaddrs* */
	{ EVEX, 2, P66 | PF3, 0x4a, 0, DWORDS, USES_VVVV, NO_MEMORY },		/* tilemovrow, tcvtrowd2ps */
	{ EVEX, 2, P66 | PF2, 0x4a, 0, TILE },
	{ EVEX, 2, ANY, 0x6d, 0, DWORDS, USES_VVVV, NO_MEMORY },		/* tcvtrowps2* */
	{ EVEX, 3, ANY, 0x07, 0, DWORDS_IB, .only = NO_MEMORY },		/* the same, by a constant */
	{ EVEX, 3, PF3 | PF2, 0x77, 0, DWORDS_IB, .only = NO_MEMORY },

	/* AVX10.2. AVX10.1 has no encodings of its own. */
	{ EVEX, 1, PF3, 0x2e, 1, AS(EVEX, 1, PREFIX_NONE, 0x2e) },		/* v[u]comxss */
	{ EVEX, 1, PF2, 0x2e, 1, AS(EVEX, 1, PREFIX_66, 0x2e) },		/* v[u]comxsd */
	{ EVEX, 1, PF3, 0x7e, 0, AS(EVEX, 1, PREFIX_F3, 0x10), .only = W0 },	/* vmovd */
	{ EVEX, 1, P66, 0xd6, 0, AS(EVEX, 1, PREFIX_F3, 0x11), .only = W0 },
	{ EVEX, 2, NP | PF3 | PF2, 0x50, 1, DWORDS },				/* vpdpb* */
	{ EVEX, 2, NP, 0x52, 0, DWORDS },					/* vdpphps */
	{ EVEX, 2, P66, 0x67, 0, DWORDS, UNMASKED },				/* vcvt2ps2phx */
	{ EVEX, 2, NP | PF3, 0x74, 0, WORDS },					/* vcvt[bias]ph2bf8 */
	{ EVEX, 2, PF2, 0x74, 0, WORDS, UNMASKED },				/* vcvt2ph2bf8 */
	{ EVEX, 2, NP | P66 | PF3, 0xd2, 1, DWORDS },				/* vpdpw* */
	{ EVEX, 3, PF2, 0x08, 0, WORDS_IB },					/* vrndscalebf16 */
	{ EVEX, 3, PF2, 0x26, 0x40, WORDS_IB },					/* vgetmantbf16, vfpclassbf16 */
	{ EVEX, 3, PF3, 0x42, 0, DWORDS_IB, UNMASKED },				/* vmpsadbw */
	{ EVEX, 3, NP | PF2, 0x52, 0, WORDS_IB },				/* vminmaxph, vminmaxbf16 */
	{ EVEX, 3, P66, 0x52, 0, DWORDS_IB },					/* vminmaxp[sd] */
	{ EVEX, 3, NP | P66, 0x53, 0, AS(EVEX, 3, SAME, 0x57) },		/* vminmaxs[hsd] */
	{ EVEX, 3, PF2, 0x56, 0, WORDS_IB },					/* vreducebf16 */
	{ EVEX, 3, PF2, 0xc2, 0, WORDS_IB },					/* vcmpbf16 */
	{ EVEX, 5, NP | PF3, 0x18, 0, WORDS },					/* vcvt[bias]ph2hf8 */
	{ EVEX, 5, NP | PF3, 0x1b, 0, WORDS },					/* vcvt[bias]ph2hf8s */
	{ EVEX, 5, NP | PF3, 0x74, 0, WORDS },					/* vcvt[bias]ph2bf8s */
	{ EVEX, 5, PF2, 0x18, 0, WORDS, UNMASKED },				/* vcvt2ph2hf8 */
	{ EVEX, 5, PF2, 0x1b, 0, WORDS, UNMASKED },				/* vcvt2ph2hf8s */
	{ EVEX, 5, PF2, 0x74, 0, WORDS, UNMASKED },				/* vcvt2ph2bf8s */
	{ EVEX, 5, PF2, 0x1e, 0, HALF_BYTES },					/* vcvthf82ph */
	{ EVEX, 5, PF3, 0x2e, 1, COMPARED_WORD },				/* v[u]comxsh */
	{ EVEX, 5, P66, 0x2f, 0, COMPARED_WORD },				/* vcomisbf16 */
	{ EVEX, 5, P66, 0x51, 0, WORDS },					/* vsqrtbf16 */
	{ EVEX, 5, P66, 0x58, 1, WORDS },					/* vaddbf16, vmulbf16 */
	{ EVEX, 5, P66, 0x5c, 3, WORDS },					/* v{sub,min,div,max}bf16 */
	{ EVEX, 5, NP | PF2, 0x68, 3, WORDS },					/* vcvt[t]{ph,bf16}2i[u]bs */
	{ EVEX, 5, P66, 0x68, 3, DWORDS },					/* vcvt[t]ps2i[u]bs */
	{ EVEX, 5, P66, 0x6c, 1, HALF_DWORDS, .only = W0 },			/* vcvttps2[u]qqs */
	{ EVEX, 5, NP | P66, 0x6c, 1, DWORDS },					/* other vcvttp[sd]2*s */
	{ EVEX, 5, PF3 | PF2, 0x6c, 1, AS(EVEX, 1, SAME, 0x2c) },		/* vcvtts[sd]2[u]sis */
	{ EVEX, 5, PF3, 0x6e, 0, AS(EVEX, 5, PREFIX_F3, 0x10) },		/* vmovw */
	{ EVEX, 5, PF3, 0x7e, 0, AS(EVEX, 5, PREFIX_F3, 0x11) },
	{ EVEX, 5, PF3 | PF2, 0x6f, 0, AS(EVEX, 1, SAME, SAME) },		/* vmovrs[bwdq] */
	{ EVEX, 6, NP, 0x2c, 0, WORDS },					/* vscalefbf16 */
	{ EVEX, 6, NP, 0x42, 0, WORDS },					/* vgetexpbf16 */
	{ EVEX, 6, NP, 0x4c, 2, WORDS },					/* vrcpbf16, vrsqrtbf16 */
	{ EVEX, 6, NP, 0x98, 6, WORDS },					/* vf[n]m{add,sub}132bf16 */
	{ EVEX, 6, NP, 0xa8, 0x16, WORDS },					/* and 213, 231 */

	/* APX: instructions of VEX that are promoted to EVEX */
	{ EVEX, 1, NP | P66 | PF2, 0x90, 3, AS_VEX },				/* kmov* */
	{ EVEX, 2, ANY, 0x49, 2, AS_VEX },					/* tile loads and stores */
	{ EVEX, 2, ANY, 0xf0, 7, AS_VEX },					/* BMI1, BMI2 */
	{ EVEX, 3, PF2, 0xf0, 0, AS_VEX },					/* rorx */

	/* APX: map 4 */
	{ EVEX, 4, NP | P66, 0x38, 3, UNCHANGED, SIZED | READS_FLAGS },		/* ccmp */
	{ EVEX, 4, NP | P66, 0x80, 3, UNCHANGED, SIZED | READS_FLAGS, DIGIT(7) },
	{ EVEX, 4, NP | P66, 0x84, 1, UNCHANGED, SIZED | READS_FLAGS },		/* ctest */
	{ EVEX, 4, NP | P66, 0xf6, 1, UNCHANGED, SIZED | READS_FLAGS, DIGIT(0) | DIGIT(1) },
	{ EVEX, 4, NP | P66, 0x00, 0x3b, UNCHANGED, SIZED | NEW_DEST },		/* add to xor */
	{ EVEX, 4, NP | P66, 0x80, 3, UNCHANGED, SIZED | NEW_DEST },
	{ EVEX, 4, NP | P66, 0xc0, 1, UNCHANGED, SIZED | NEW_DEST },		/* shifts, rotations */
	{ EVEX, 4, NP | P66, 0xd0, 3, UNCHANGED, SIZED | NEW_DEST },
	{ EVEX, 4, NP | P66, 0xf6, 1, UNCHANGED, SIZED | NEW_DEST },		/* not to idiv */
	{ EVEX, 4, NP | P66, 0xfe, 1, UNCHANGED, SIZED | NEW_DEST, DIGIT(0) | DIGIT(1) }, /* inc, dec */
	{ EVEX, 4, NP | P66, 0x24, 0, INTEGER(1, 0xa4), SIZED | NEW_DEST },	/* shld */
	{ EVEX, 4, NP | P66, 0x2c, 0, INTEGER(1, 0xac), SIZED | NEW_DEST },	/* shrd */
	{ EVEX, 4, NP | P66, 0xa5, 8, INTEGER(1, SAME), SIZED | NEW_DEST },	/* both, by cl */
	{ EVEX, 4, NP | P66, 0xaf, 0, INTEGER(1, SAME), SIZED | NEW_DEST },	/* imul */
	{ EVEX, 4, NP | P66, 0x69, 2, UNCHANGED, SIZED },			/* imul[zu] */
	{ EVEX, 4, NP | P66, 0x40, 15, INTEGER(1, SAME), SIZED | NEW_DEST | READS_FLAGS | CMOV },
	{ EVEX, 4, PF2, 0x40, 15, INTEGER(1, 0x90) },				/* set[zu]cc */
	{ EVEX, 4, NP | P66, 0x60, 0, LOAD, SIZED },				/* movbe */
	{ EVEX, 4, NP | P66, 0x61, 0, INTEGER(0, 0x89), SIZED },
	{ EVEX, 4, NP | P66 | PF3, 0x66, 0, AS(LEGACY, 2, SAME, 0xf6), NEW_DEST }, /* wrss, adcx, adox */
	{ EVEX, 4, NP | P66, 0x88, 0, AS(LEGACY, 1, PREFIX_F3, 0xb8), SIZED },	/* popcnt */
	{ EVEX, 4, NP | P66, 0xf4, 0, AS(LEGACY, 1, PREFIX_F3, 0xbc), SIZED },	/* tzcnt */
	{ EVEX, 4, NP | P66, 0xf5, 0, AS(LEGACY, 1, PREFIX_F3, 0xbd), SIZED },	/* lzcnt */
	{ EVEX, 4, NP | P66, 0x8a, 1, UNCHANGED, SIZED },			/* movrs */
	{ EVEX, 4, NP | P66, 0xf0, 1, AS(LEGACY, 2, PREFIX_F2, SAME), SIZED },	/* crc32 */
	{ EVEX, 4, PF3 | PF2, 0xf8, 0, LOAD, .only = NO_MEMORY },		/* urdmsr, uwrmsr */
	{ EVEX, 4, ANY, 0xf8, 1, AS(LEGACY, 2, SAME, SAME) },			/* movdir*, enqcmd */
	{ EVEX, 4, ANY, 0xfc, 0, INTEGER(0, 0x01), ATOMIC | KEEPS_FLAGS },	/* aadd, aand, aor, axor */
	{ EVEX, 4, NP, 0x8f, 0, UNCHANGED, PAIR | USES_VVVV, NO_MEMORY | DIGIT(0) }, /* pop2 */
	{ EVEX, 4, NP, 0xff, 0, UNCHANGED, PAIR | USES_VVVV, NO_MEMORY | DIGIT(6) }, /* push2 */
};
/* clang-format on */

static bool matches(const struct proxy *proxy, const struct encoding *encoding, unsigned modrm)
{
	return proxy->space == encoding->space && proxy->map == encoding->map &&
	       proxy->prefixes & 1 << encoding->prefix &&
	       proxy->opcode == (encoding->opcode & ~proxy->ignored) &&
	       (!(proxy->only & DIGITS) || proxy->only & DIGIT(modrm >> 3 & 7)) &&
	       !(proxy->only & W0 && encoding->w) && !(proxy->only & NO_MEMORY && modrm >> 6 != 3);
}

static uint8_t choose(int wanted, uint8_t own)
{
	return wanted == SAME ? own : wanted;
}

/* Drops what the proxy may not allow, and has no bearing on memory or on general registers. */
static void simplify(const struct proxy *proxy, struct encoding *encoding, bool has_memory)
{
	if (proxy->as.map != SAME)
		encoding->v = 0;
	if (!has_memory)
		encoding->modifiers = 0;
	encoding->modifiers &=
		EVEX_LENGTH | EVEX_BROADCAST | (proxy->differences & UNMASKED ? 0 : EVEX_MASK);
}

int proxy_substitute(struct encoding *encoding)
{
	const struct proxy *proxy = proxies, *end = proxies + sizeof(proxies) / sizeof(*proxies);

	if (!encoding->rest_size)
		return -1;
	while (proxy < end && !matches(proxy, encoding, encoding->rest[0]))
		proxy++;
	if (proxy == end)
		return -1;
	simplify(proxy, encoding, encoding->rest[0] >> 6 != 3);
	encoding->is_16_bit = proxy->differences & SIZED && encoding->prefix == PREFIX_66;
	encoding->space = proxy->as.space;
	encoding->map = choose(proxy->as.map, encoding->map);
	encoding->prefix = choose(proxy->as.prefix, encoding->prefix);
	encoding->opcode = choose(proxy->as.byte, encoding->opcode);
	return proxy->differences;
}
