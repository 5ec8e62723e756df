/* What the files of this part share. */
#ifndef SKIDLESS_SYMBOLS_INTERNAL_H
#define SKIDLESS_SYMBOLS_INTERNAL_H

#include <Zydis/Zydis.h>
#include <elfutils/libdwfl.h>

#include "base/memory.h"
#include "symbols/symbols.h"

#define MAX_NESTING 128 /* of debug entries and of types; what lies deeper is not seen */

/* A range of addresses, and what has it. */
struct span {
	uint64_t start, end;
	union {
		struct {
			const char *raw, *name; /* the name is NULL until it has been asked for */
			int rank;		/* among aliases; the highest is shown */
		};
		Dwarf_Die die;
		size_t unit;
	};
};

struct spans {
	struct span *items;
	size_t count, capacity;
};

/* The span that starts last at or before @address, if it reaches that far. They must be sorted. */
struct span *spans_find(const struct spans *spans, uint64_t address);
int spans_compare(const void *left, const void *right);

struct debug_unit {
	Dwarf_Die lines, entries; /* they differ if the entries are in a .dwo file */
	bool is_indexed;
	struct spans functions;
};

struct binary {
	struct strings *names;
	Dwfl_Callbacks callbacks;
	char *debug_path; /* where they look; NULL for the usual places */
	Dwfl *dwfl;	  /* it and the next two are NULL for a mere list of names */
	Dwfl_Module *module;
	Elf *elf;
	VECTOR(GElf_Phdr) segments; /* the loaded ones */

	bool has_symbols;
	struct spans function_symbols, data_symbols;

	bool has_units, has_variables;
	Dwarf_Addr debug_bias; /* what the debug information's addresses lack */
	VECTOR(struct debug_unit) units;
	struct spans unit_spans, variables;
};

/* A descriptor; or -1, with errno EINVAL if it is not a regular file. */
int binary_open_regular(const char *path);

/* Adds to the function symbols, which are sorted before and not after. */
void plt_add_symbols(struct binary *binary);
bool symbol_table_data(struct binary *binary, uint64_t address, struct symbol *symbol);

/* The unit whose code includes @address, with its functions; or NULL. */
struct debug_unit *debug_info_unit(struct binary *binary, uint64_t address);
/* The variable with static storage that includes @address, or NULL. */
struct span *debug_info_variable(struct binary *binary, uint64_t address);
/* With its namespaces and classes where the compiler gave them. NULL if it has no name. */
const char *debug_info_name(struct binary *binary, Dwarf_Die *die);
/* The type of @die, without typedefs and qualifiers. */
bool debug_info_type(Dwarf_Die *die, Dwarf_Die *type);
/* The value of an attribute, or @otherwise. */
uint64_t debug_info_number(Dwarf_Die *die, unsigned attribute, uint64_t otherwise);

/* The bytes of the file from @address to the end of their segment. Returns how many they are. */
size_t instruction_bytes(const struct binary *binary, uint64_t address, const char **bytes);
/* False if the file is not for x86. */
bool instruction_decoder(const struct binary *binary, ZydisDecoder *decoder);

#define FOR_EACH_CHILD(child, parent) \
	for (int end_ = dwarf_child(parent, child); !end_; end_ = dwarf_siblingof(child, child))

#endif
