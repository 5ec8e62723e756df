/* Names for the stubs through which x86-64 code calls other libraries: "memcpy@plt". */
#include <stdlib.h>
#include <string.h>

#include "base/order.h"
#include "symbols/demangle.h"
#include "symbols/internal.h"

#define STUB_SIZE 16
#define JUMP	  "\xff\x25" /* jmp *slot(%rip) */
#define JUMP_SIZE 6
#define PADDING	  "\x66\x90" /* of a stub that is a jump and no more */

/* The function whose address a relocation puts in its slot, or NULL. */
static const char *target_of(struct binary *binary, const GElf_Shdr *section,
			     const GElf_Rela *entry)
{
	Elf_Scn *symbols = elf_getscn(binary->elf, section->sh_link);
	const uint64_t type = GELF_R_TYPE(entry->r_info);
	GElf_Shdr header;
	GElf_Sym symbol;

	if (type == R_X86_64_IRELATIVE) {
		const struct address_range *chooser =
			ranges_find(&binary->function_symbols, entry->r_addend);

		return chooser ? chooser->raw : NULL;
	}
	if ((type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) ||
	    !gelf_getshdr(symbols, &header) ||
	    !gelf_getsym(elf_getdata(symbols, NULL), GELF_R_SYM(entry->r_info), &symbol))
		return NULL;
	return elf_strptr(binary->elf, header.sh_link, symbol.st_name);
}

static void read_slots(struct binary *binary, struct address_ranges *slots)
{
	GElf_Shdr header;
	GElf_Rela entry;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
		    !(header.sh_flags & SHF_ALLOC))
			continue;
		for (int i = 0; gelf_getrela(elf_getdata(section, NULL), i, &entry); i++) {
			const struct address_range slot = { .start = entry.r_offset,
							    .end = entry.r_offset + 1,
							    .raw = target_of(binary, &header,
									     &entry) };

			if (slot.raw)
				VECTOR_PUSH(slots, slot);
		}
	}
	VECTOR_SORT(slots, ranges_compare);
}

/* Linkers order stubs in different ways, so each one's own jump says whose it is. */
static const struct address_range *slot_of(const struct address_ranges *slots, const uint8_t *code,
					   struct address_range stub)
{
	for (size_t at = 0; at + JUMP_SIZE <= stub.end - stub.start; at++) {
		const struct address_range *slot;
		int32_t distance;

		if (memcmp(code + at, JUMP, strlen(JUMP)))
			continue;
		memcpy(&distance, code + at + strlen(JUMP), sizeof(distance));
		slot = ranges_find(slots, stub.start + at + JUMP_SIZE + distance);
		if (slot)
			return slot;
	}
	return NULL;
}

/* In a static program, the header does not say. */
static size_t stub_size(const GElf_Shdr *header, const Elf_Data *data)
{
	bool is_short = header->sh_entsize == STUB_SIZE / 2 ||
			(data->d_size >= STUB_SIZE / 2 &&
			 !memcmp((const char *)data->d_buf + JUMP_SIZE, PADDING, strlen(PADDING)));

	return is_short ? STUB_SIZE / 2 : STUB_SIZE;
}

static void add_stubs(struct binary *binary, const struct address_ranges *slots,
		      const GElf_Shdr *header, const Elf_Data *data)
{
	if (!data || !data->d_buf)
		return;
	for (size_t at = 0, size = stub_size(header, data); at + size <= data->d_size; at += size) {
		struct address_range stub = { .start = header->sh_addr + at,
					      .end = header->sh_addr + at + size };
		const struct address_range *slot =
			slot_of(slots, (const uint8_t *)data->d_buf + at, stub);

		if (!slot)
			continue;
		stub.raw = stub.name =
			strings_format(binary->names, "%s@plt", demangle(binary->names, slot->raw));
		VECTOR_PUSH(&binary->function_symbols, stub);
	}
}

void plt_add_symbols(struct binary *binary)
{
	struct address_ranges slots = { 0 };
	GElf_Shdr header;
	GElf_Ehdr file;
	size_t names;

	if (!gelf_getehdr(binary->elf, &file) || file.e_machine != EM_X86_64 ||
	    elf_getshdrstrndx(binary->elf, &names))
		return;
	read_slots(binary, &slots);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
		const char *name = gelf_getshdr(section, &header)
					   ? elf_strptr(binary->elf, names, header.sh_name)
					   : NULL;

		if (name && (!strncmp(name, ".plt", strlen(".plt")) || !strcmp(name, ".iplt")))
			add_stubs(binary, &slots, &header, elf_getdata(section, NULL));
	}
	free(slots.items);
}
