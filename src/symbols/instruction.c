/* What no sample says of its instruction: its memory operand, and whether it returns. */
#include <limits.h>
#include <sys/param.h>

#include "symbols/internal.h"

size_t instruction_bytes(const struct binary *binary, uint64_t address, const char **bytes)
{
	size_t file_size = 0;
	const char *file = elf_rawfile(binary->elf, &file_size);

	for (size_t i = 0; i < binary->segments.count; i++) {
		const GElf_Phdr *segment = &binary->segments.items[i];
		uint64_t within = address - segment->p_vaddr, offset = segment->p_offset + within;

		if (within < segment->p_filesz && offset < file_size) {
			*bytes = file + offset;
			return MIN(segment->p_filesz - within, file_size - offset);
		}
	}
	return 0;
}

bool instruction_decoder(const struct binary *binary, ZydisDecoder *decoder)
{
	GElf_Ehdr header;

	if (!gelf_getehdr(binary->elf, &header))
		return false;
	if (header.e_machine == EM_X86_64)
		ZydisDecoderInit(decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	else
		ZydisDecoderInit(decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32);
	return header.e_machine == EM_X86_64 || header.e_machine == EM_386;
}

struct memory_operand binary_operand(const struct binary *binary, uint64_t address)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction instruction;
	ZydisDecoder decoder;
	const char *bytes = NULL;
	size_t size = instruction_bytes(binary, address, &bytes);

	if (!size || !instruction_decoder(binary, &decoder) ||
	    ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes, size, &instruction, operands)))
		return (struct memory_operand){ 0 };
	for (const ZydisDecodedOperand *operand = operands;
	     operand < operands + instruction.operand_count; operand++)
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN)
			return (struct memory_operand){
				.size = operand->size / CHAR_BIT,
				.updates = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ &&
					   operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE,
			};
	return (struct memory_operand){ 0 };
}

bool binary_is_return(const struct binary *binary, uint64_t address)
{
	ZydisDecodedInstruction instruction;
	ZydisDecoder decoder;
	const char *bytes = NULL;
	size_t size = instruction_bytes(binary, address, &bytes);

	return size && instruction_decoder(binary, &decoder) &&
	       ZYAN_SUCCESS(
		       ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, &instruction)) &&
	       instruction.mnemonic == ZYDIS_MNEMONIC_RET;
}
