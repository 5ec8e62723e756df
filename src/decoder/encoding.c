/* Reads and writes the prefixes REX, REX2, VEX and EVEX. */
#include "decoder/encoding.h"

#include <string.h>

#define ESCAPE	      0x0f
#define FIRST_XOP_MAP 8 /* XOP has the layout of VEX */

static const uint8_t mandatory_bytes[] = {
	[PREFIX_66] = 0x66, [PREFIX_F3] = 0xf3, [PREFIX_F2] = 0xf2
};

static bool is_rex(uint8_t byte)
{
	return byte >> 4 == 4;
}

static enum mandatory_prefix as_mandatory(uint8_t byte)
{
	for (int prefix = PREFIX_66; prefix <= PREFIX_F2; prefix++)
		if (byte == mandatory_bytes[prefix])
			return prefix;
	return PREFIX_NONE;
}

static bool is_prefix(uint8_t byte)
{
	static const uint8_t others[] = { 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x67, 0xf0 };

	return is_rex(byte) || as_mandatory(byte) || memchr(others, byte, sizeof(others));
}

/* @value if bit @number of @byte is set. */
static uint8_t if_bit(unsigned byte, unsigned number, uint8_t value)
{
	return byte >> number & 1 ? value : 0;
}

/* The low half of @bits is W, R, X and B, as in REX. The high half is as in REX2. */
static void read_extensions(struct encoding *encoding, unsigned bits)
{
	encoding->w = if_bit(bits, 3, 1);
	encoding->r = if_bit(bits, 2, 8) | if_bit(bits, 6, 16);
	encoding->x = if_bit(bits, 1, 8) | if_bit(bits, 5, 16);
	encoding->b = if_bit(bits, 0, 8) | if_bit(bits, 4, 16);
}

/* Each of these reads from the byte after the legacy prefixes, and returns where the opcode is. */

static unsigned read_legacy(struct encoding *encoding, const uint8_t *bytes)
{
	for (size_t i = 0; i < encoding->nr_prefixes; i++) {
		enum mandatory_prefix prefix = as_mandatory(encoding->prefixes[i]);

		if (prefix > PREFIX_66 || !encoding->prefix)
			encoding->prefix = prefix;
	}
	if (bytes[0] != ESCAPE)
		return 0;
	encoding->map = bytes[1] == 0x38 ? 2 : 1 + 2 * (bytes[1] == 0x3a);
	return encoding->map == 1 ? 1 : 2;
}

static unsigned read_rex2(struct encoding *encoding, const uint8_t *bytes)
{
	encoding->space = REX2;
	encoding->map = bytes[1] >> 7;
	read_extensions(encoding, bytes[1]);
	return 2;
}

/* The two bytes that VEX and EVEX have in common. They hold R, X, B and vvvv inverted. */
static void read_common(struct encoding *encoding, const uint8_t *bytes)
{
	read_extensions(encoding, (~bytes[1] >> 5 & 7) | if_bit(bytes[2], 7, 8));
	encoding->v = ~bytes[2] >> 3 & 15;
	encoding->prefix = bytes[2] & 3;
}

static unsigned read_vex(struct encoding *encoding, const uint8_t *bytes)
{
	read_common(encoding, bytes);
	encoding->space = VEX;
	encoding->map = bytes[1] & 31;
	encoding->modifiers = if_bit(bytes[2], 2, 0x20);
	return 3;
}

static unsigned read_evex(struct encoding *encoding, const uint8_t *bytes)
{
	read_common(encoding, bytes);
	encoding->space = EVEX;
	encoding->map = bytes[1] & 7;
	encoding->r |= if_bit(~bytes[1], 4, 16);
	encoding->b |= if_bit(bytes[1], 3, 16); /* the one that is not inverted */
	encoding->x |= if_bit(~bytes[2], 2, 16);
	encoding->v |= if_bit(~bytes[3], 3, 16);
	encoding->modifiers = bytes[3] & ~8;
	return 4;
}

/* Two-byte VEX encodes no new instruction and has no X or B, so it is read as an opcode. */
bool encoding_read(struct encoding *encoding, const uint8_t *bytes, size_t size)
{
	uint8_t head[5] = { 0 };
	size_t at = 0, opcode;
	bool has_rex;

	while (at < size && is_prefix(bytes[at]))
		at++;
	*encoding = (struct encoding){ .prefixes = bytes, .nr_prefixes = at };
	has_rex = at && is_rex(bytes[at - 1]);
	if (has_rex)
		read_extensions(encoding, bytes[at - 1] & 15);
	memcpy(head, bytes + at, size - at < sizeof(head) ? size - at : sizeof(head));
	if (head[0] == 0xd5)
		opcode = read_rex2(encoding, head);
	else if (head[0] == 0xc4 || (head[0] == 0x8f && (head[1] & 31) >= FIRST_XOP_MAP))
		opcode = read_vex(encoding, head);
	else if (head[0] == 0x62)
		opcode = read_evex(encoding, head);
	else
		opcode = read_legacy(encoding, head);
	if (at + opcode >= size || (has_rex && encoding->space != LEGACY))
		return false;
	encoding->opcode = head[opcode];
	encoding->rest = bytes + at + opcode + 1;
	encoding->rest_size = size - (at + opcode + 1);
	return encoding->space != REX2 || encoding->map || !is_prefix(encoding->opcode);
}

static unsigned rxb(const struct encoding *encoding)
{
	return if_bit(encoding->r, 3, 4) | if_bit(encoding->x, 3, 2) | if_bit(encoding->b, 3, 1);
}

static uint8_t *write_legacy(const struct encoding *encoding, uint8_t *end)
{
	if (encoding->is_16_bit)
		*end++ = mandatory_bytes[PREFIX_66];
	if (encoding->prefix)
		*end++ = mandatory_bytes[encoding->prefix];
	*end++ = 0x40 | encoding->w << 3 | rxb(encoding);
	if (encoding->map)
		*end++ = ESCAPE;
	if (encoding->map > 1)
		*end++ = encoding->map == 2 ? 0x38 : 0x3a;
	return end;
}

static uint8_t *write_vector(const struct encoding *encoding, uint8_t *end)
{
	unsigned first = (~rxb(encoding) & 7) << 5 | encoding->map;
	unsigned second = encoding->w << 7 | (~encoding->v & 15) << 3 | encoding->prefix;

	if (encoding->space == VEX) {
		*end++ = 0xc4;
		*end++ = first;
		*end++ = second | if_bit(encoding->modifiers, 5, 4);
		return end;
	}
	*end++ = 0x62;
	*end++ = first | if_bit(~encoding->r, 4, 0x10);
	*end++ = second | 4;
	*end++ = encoding->modifiers | if_bit(~encoding->v, 4, 8);
	return end;
}

size_t encoding_write(const struct encoding *encoding, uint8_t bytes[MAX_ENCODED])
{
	uint8_t *end = bytes;

	for (size_t i = 0; i < encoding->nr_prefixes; i++) {
		uint8_t prefix = encoding->prefixes[i];

		if (!is_rex(prefix) && (encoding->space == REX2 || !as_mandatory(prefix)))
			*end++ = prefix;
	}
	end = encoding->space < VEX ? write_legacy(encoding, end) : write_vector(encoding, end);
	*end++ = encoding->opcode;
	memcpy(end, encoding->rest, encoding->rest_size);
	return end + encoding->rest_size - bytes;
}
