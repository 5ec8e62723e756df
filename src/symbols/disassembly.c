/* Zydis writes the text; this brings it near to objdump's, which perf shows, and adds names. */
#include "symbols/disassembly.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "symbols/internal.h"

#define MAX_TEXT 256

static void format(const ZydisDecodedInstruction *instruction, const ZydisDecodedOperand *operands,
		   uint64_t address, char *text)
{
	static const struct {
		ZydisFormatterProperty name;
		ZyanUPointer value;
	} properties[] = {
		{ ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE },
		{ ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE },
		{ ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED },
	};
	ZydisDecodedInstruction shown = *instruction;
	ZydisFormatter formatter;

	/* A long nop encodes a register, with which it would look like a store. */
	if (shown.mnemonic == ZYDIS_MNEMONIC_NOP)
		shown.operand_count_visible = MIN(shown.operand_count_visible, 1);
	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
	for (size_t i = 0; i < ARRAY_SIZE(properties); i++)
		ZydisFormatterSetProperty(&formatter, properties[i].name, properties[i].value);
	ZydisFormatterFormatInstruction(&formatter, &shown, operands, shown.operand_count_visible,
					text, MAX_TEXT, address, NULL);
}

/* Compilers write "ja" and "sete" where Zydis has "jnbe" and "setz". */
static const char *usual_condition(struct strings *names, const char *mnemonic)
{
	static const char *const stems[] = { "j", "set", "cmov" };
	static const char *const conditions[][2] = {
		{ "z", "e" },	{ "nz", "ne" }, { "nb", "ae" },
		{ "nbe", "a" }, { "nl", "ge" }, { "nle", "g" }
	};

	for (size_t s = 0; s < ARRAY_SIZE(stems); s++)
		for (size_t c = 0; c < ARRAY_SIZE(conditions); c++)
			if (!strncmp(mnemonic, stems[s], strlen(stems[s])) &&
			    !strcmp(mnemonic + strlen(stems[s]), conditions[c][0]))
				return strings_format(names, "%s%s", stems[s], conditions[c][1]);
	return mnemonic;
}

static char suffix_of(const ZydisDecodedOperand *operand)
{
	return "bwlq"[__builtin_ctz(operand->size / 8)];
}

static bool has_vector(const ZydisDecodedInstruction *instruction,
		       const ZydisDecodedOperand *operands)
{
	for (unsigned i = 0; i < instruction->operand_count_visible; i++)
		if (operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    ZydisRegisterGetWidth(instruction->machine_mode, operands[i].reg.value) >= 128)
			return true;
	return false;
}

/* In place of what Zydis has @written, which gives suffixes such as "movzxw" and "vmovqq". */
static const char *usual_mnemonic(struct strings *names, const ZydisDecodedInstruction *instruction,
				  const ZydisDecodedOperand *operands, const char *written)
{
	const char *bare = ZydisMnemonicGetString(instruction->mnemonic);

	if (instruction->mnemonic == ZYDIS_MNEMONIC_MOVZX ||
	    instruction->mnemonic == ZYDIS_MNEMONIC_MOVSX ||
	    instruction->mnemonic == ZYDIS_MNEMONIC_MOVSXD)
		return strings_format(names, "%.4s%c%c", bare, suffix_of(&operands[1]),
				      suffix_of(&operands[0]));
	if (instruction->mnemonic == ZYDIS_MNEMONIC_NOP && instruction->operand_count_visible)
		return strings_format(names, "%s%c", bare, suffix_of(&operands[0]));
	/* Only in a conversion does a vector register leave the size in memory open. */
	if (has_vector(instruction, operands) &&
	    instruction->meta.category != ZYDIS_CATEGORY_CONVERT)
		return bare;
	return usual_condition(names, written);
}

/* " <name+0x12>", or nothing. */
static const char *name_of(struct binary *binary, uint64_t address)
{
	struct symbol symbol;

	if (!binary_function(binary, address, &symbol) &&
	    !symbol_table_data(binary, address, &symbol))
		return "";
	if (address == symbol.start)
		return strings_format(binary->names, " <%s>", symbol.name);
	return strings_format(binary->names, " <%s+0x%" PRIx64 ">", symbol.name,
			      address - symbol.start);
}

/* Where an operand that is relative to the instruction points, or NULL. */
static const char *target_of(struct binary *binary, const ZydisDecodedInstruction *instruction,
			     const ZydisDecodedOperand *operands, uint64_t address)
{
	ZyanU64 target;

	for (unsigned i = 0; i < instruction->operand_count_visible &&
			     instruction->attributes & ZYDIS_ATTRIB_IS_RELATIVE;
	     i++)
		if (ZYAN_SUCCESS(
			    ZydisCalcAbsoluteAddress(instruction, &operands[i], address, &target)))
			return strings_format(binary->names, "%" PRIx64 "%s", target,
					      name_of(binary, target));
	return NULL;
}

static const char *text_of(struct binary *binary, const ZydisDecodedInstruction *instruction,
			   const ZydisDecodedOperand *operands, uint64_t address)
{
	const char *target = target_of(binary, instruction, operands, address);
	const char *mnemonic = ZydisMnemonicGetString(instruction->mnemonic);
	bool has_operands = instruction->operand_count_visible;
	bool is_direct = has_operands && operands->type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
			 operands->imm.is_relative;
	char text[MAX_TEXT] = "", *start, *rest;

	format(instruction, operands, address, text);
	start = strstr(text, mnemonic) ?: text; /* after any prefixes */
	rest = strchrnul(start, ' ');
	if (*rest)
		*rest++ = '\0';
	mnemonic = strings_format(binary->names, "%.*s%s", (int)(start - text), text,
				  usual_mnemonic(binary->names, instruction, operands, start));
	if (!*rest)
		return mnemonic;
	if (is_direct)
		return strings_format(binary->names, "%-6s %s", mnemonic, target);
	return strings_format(binary->names, "%-6s %s%s%s%s", mnemonic,
			      instruction->meta.branch_type &&
					      operands->type != ZYDIS_OPERAND_TYPE_IMMEDIATE &&
					      *rest != '*'
				      ? "*"
				      : "",
			      rest, target ? "  # " : "", target ?: "");
}

/* Zydis decoded a stand-in with another mnemonic, so the bytes are shown as a directive. */
static const char *bytes_of(struct binary *binary, const char *bytes, unsigned size)
{
	char text[MAX_TEXT] = "", *end = text;

	for (unsigned i = 0; i < size; i++)
		end += snprintf(end, text + sizeof(text) - end, ",0x%02x", (uint8_t)bytes[i]);
	return strings_format(binary->names, ".byte  %s", text + 1);
}

bool binary_disassemble(struct binary *binary, uint64_t address, struct disassembly *result)
{
	struct decoded decoded;
	const ZydisDecodedInstruction *instruction = &decoded.insn;
	const char *bytes = NULL;

	if (!instruction_bytes(binary, address, &bytes) || !instruction_is_x86(binary))
		return false;
	*result = (struct disassembly){ .text = "(bad)", .size = 1 };
	if (instruction_decode(binary, address, &decoded))
		*result = (struct disassembly){
			.text = decoded.is_proxy
					? bytes_of(binary, bytes, instruction->length)
					: text_of(binary, instruction, decoded.operands, address),
			.size = instruction->length,
			.is_branch = instruction->meta.branch_type != ZYDIS_BRANCH_TYPE_NONE,
			.is_conditional = instruction->meta.category == ZYDIS_CATEGORY_COND_BR,
		};
	return true;
}
