/*
 * Code that can change with no system call. Each fragment of it starts by comparing its source with
 * the bytes that it was made from. If they differ, it asks for a new version, and its start becomes
 * a jump there. So nothing is ever unlinked: branches, tables and returns still lead to the head.
 *
 * The comparison finds a page through a pointer in the cache. While the page is not executable,
 * that pointer leads to bytes that match no code, so mprotect() costs one store and no translation.
 */
#include <string.h>
#include <sys/param.h>
#include <sys/user.h>

#include "engine/translate/builder.h"
#include "engine/translate/decoded.h"
#include "engine/translate/translate.h"

#define MAX_REVIVED 8 /* versions that are tried before another is made */
#define LONG_SOURCE 12
#define WIDE_SOURCE 24 /* from this size on, a register for 8-byte constants pays */

struct page_bases {
	uint64_t any;
	uint64_t read_only; /* for fragments that run on after a store */
};

/* ---- Pages ---- */

static void close_page(struct code_cache *cache, uint32_t place)
{
	struct page_bases *bases = (struct page_bases *)(cache->memory + place);

	if (!cache->blank_page) {
		cache->blank_page = code_cache_allocate_data(cache, PAGE_SIZE);
		memset(cache->memory + cache->blank_page, OP_INVALID, PAGE_SIZE);
	}
	STORE(bases->any, cache->base + cache->blank_page);
	STORE(bases->read_only, cache->base + cache->blank_page);
}

static uint32_t find_bases(struct code_cache *cache, struct mutable_code *mutable_code,
			   uint64_t address)
{
	struct mutable_page *page = table_get(&mutable_code->pages, &address);

	if (!page->bases) {
		page->bases = code_cache_allocate_data(cache, sizeof(struct page_bases));
		close_page(cache, page->bases);
	}
	return page->bases;
}

/* Returns where the pointer is through which @version finds the page of @pc. */
static uint32_t open_page(struct code_cache *cache, struct mutable_code *mutable_code,
			  const struct version *version, uint64_t pc)
{
	uint32_t place = find_bases(cache, mutable_code, pc & PAGE_MASK) +
			 (version->ends_at_stores ? offsetof(struct page_bases, any)
						  : offsetof(struct page_bases, read_only));

	STORE(*(uint64_t *)(cache->memory + place), pc & PAGE_MASK);
	return place;
}

void translate_suspend(struct code_cache *cache, const struct module *module, uint64_t start,
		       uint64_t end)
{
	const struct table *pages = &module->mutable_code->pages;

	/* Walk the range or the table, whichever has fewer pages. */
	if ((end - start) / PAGE_SIZE > pages->count) {
		TABLE_FOR_EACH(struct mutable_page, page, pages)
			if (page->key >= start && page->key < end)
				close_page(cache, page->bases);
		return;
	}
	for (; start < end; start += PAGE_SIZE) {
		const struct mutable_page *page = table_find(pages, &start);

		if (page)
			close_page(cache, page->bases);
	}
}

/* ---- Where a fragment ends ---- */

/* Stores relative to rsp are assumed not to hit code. */
static bool may_write_code(const struct decoded *decoded)
{
	for (unsigned i = 0; i < decoded->insn.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		if (decoded_accesses(decoded, operand) &&
		    operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
		    (operand->mem.base != ZYDIS_REGISTER_RSP || operand->mem.index))
			return true;
	}
	return false;
}

bool verify_is_due(const struct builder *b, uint64_t pc, const struct insn *insn)
{
	struct decoded decoded;

	if (pc % PAGE_SIZE + insn->length >= PAGE_SIZE)
		return true;
	if (!b->module->mutable_code->is_writable)
		return false;
	/* A thread that waits for another to write code does so in a loop, or serialises after. */
	if (insn_is_conditional(insn))
		return insn->displacement < 0;
	decoded_read(&decoded, module_bytes(b->module, pc), insn->length);
	return decoded.insn.mnemonic == ZYDIS_MNEMONIC_CPUID ||
	       decoded.insn.mnemonic == ZYDIS_MNEMONIC_SERIALIZE || may_write_code(&decoded);
}

/* ---- The comparison ---- */

/* Each is an enum reg. */
struct borrowed {
	int page;
	int constant; /* or NO_REG */
	int rax;      /* holds rax while the flags are in that */
	unsigned turn;
};

/* Fragments rotate through sets, or each would wait for the one before to reload its registers. */
static struct borrowed borrow(struct emitter *e, bool is_wide)
{
	static const uint8_t turns[VERIFY_TURNS][3] = { { R8, R9, R10 },
							{ R12, R13, R11 },
							{ R14, R15, RSI } };
	unsigned turn = e->fragment % VERIFY_TURNS;
	struct borrowed borrowed = { turns[turn][0], is_wide ? turns[turn][2] : NO_REG,
				     turns[turn][1], turn };

	emit_save(e, borrowed.rax);
	emit_load(e, borrowed.rax, REGISTER(RAX));
	emit_save_flags(e);
	emit_save(e, borrowed.page);
	if (is_wide)
		emit_save(e, borrowed.constant);
	return borrowed;
}

static void give_back(struct emitter *e, struct borrowed borrowed, bool with_flags)
{
	if (with_flags)
		emit_flags_from_ax(e);
	e->state.repair = REPAIR_NONE;
	emit_load(e, RAX, REGISTER(borrowed.rax));
	e->state.saved &= ~(1U << RAX);
	emit_restore_all(e);
}

static void compare_word(struct emitter *e, struct borrowed borrowed, int32_t offset,
			 const uint8_t *bytes, unsigned width)
{
	uint64_t value = 0;

	memcpy(&value, bytes, width);
	if (width == sizeof(value)) {
		emit_constant(e, borrowed.constant, value);
		emit_op(e, OP_CMP, width, borrowed.constant, AT(borrowed.page, offset));
	} else {
		emit_op_immediate(e, OP_CMP_IMM, width, AT(borrowed.page, offset), (int32_t)value);
	}
}

/*
 * From @offset in the page. It reads no byte outside the range, which may be data, and every word
 * is aligned, as the JVM turns alignment checks on to tell CPUs apart.
 */
static void compare(struct emitter *e, struct borrowed borrowed, int32_t offset,
		    const uint8_t *bytes, unsigned size, uint32_t stale)
{
	int32_t base = size >= LONG_SOURCE ? offset - INT8_MIN : 0; /* for short displacements */

	if (base)
		emit_add_keeping_flags(e, borrowed.page, base);
	for (unsigned at = 0, width; at < size; at += width) {
		width = borrowed.constant == NO_REG ? 4 : 8;
		while (width > size - at || (offset + at) % width)
			width /= 2;
		compare_word(e, borrowed, offset + (int32_t)at - base, bytes + at, width);
		emit_branch(e, CONDITION_NOT_ZERO, stale);
	}
}

/* Code that all fragments with these registers share. It finds their head in @borrowed.page. */
static uint32_t shared_exit(const struct emitter *e, struct borrowed borrowed)
{
	uint32_t *code = &e->cache->stale_exits[borrowed.turn][borrowed.constant != NO_REG];
	struct emitter side;

	if (*code)
		return *code;
	emitter_open_side(&side, e);
	side.state.progress = PROGRESS_LEAVING;
	emit_op(&side, OP_STORE, 4, borrowed.page, CONTEXT(stale));
	give_back(&side, borrowed, true);
	emit_branch(&side, CONDITION_ALWAYS, code_cache_gates(e->cache)->enter);
	return *code = side.start;
}

/* Returns where the code starts that asks for another version. */
static uint32_t emit_stale_exit(const struct builder *b, struct borrowed borrowed, uint32_t head)
{
	uint32_t shared = shared_exit(&b->e, borrowed);
	struct emitter side;

	emitter_open_side(&side, &b->e);
	emit_constant(&side, borrowed.page, b->pc | (uint64_t)REASON_STALE << PLACE_BITS);
	emit_store(&side, CONTEXT(place), borrowed.page);
	emit_constant(&side, borrowed.page, head);
	emit_branch(&side, CONDITION_ALWAYS, shared);
	return side.start;
}

static struct version add_version(struct builder *b)
{
	struct mutable_code *mutable_code = b->module->mutable_code;
	uint32_t number = mutable_code->versions.count;
	struct version version = {
		.fragment = b->e.fragment,
		.code = emitter_at(&b->e),
		.head = b->replaces ? b->replaces->head : number,
		.older = b->replaces ? b->replaces->older : number,
		.size = b->trace[b->count].offset,
		.variant_bit = b->variant_bit,
		.ends_at_stores = mutable_code->is_writable,
	};

	VECTOR_PUSH(&mutable_code->versions, version);
	mutable_code->versions.items[version.head].older = number;
	return version;
}

/* The flags are saved even if they are dead, as they may not be in the new code. */
void verify_source(struct builder *b)
{
	struct emitter *e = &b->e;
	struct borrowed borrowed;
	struct version version;
	uint32_t stale;

	emit_redirectable(e);
	version = add_version(b);
	borrowed = borrow(e, version.size >= WIDE_SOURCE);
	stale = emit_stale_exit(b, borrowed, version.head);

	e->state.progress = PROGRESS_VERIFYING;
	for (uint64_t pc = b->pc, end = pc + version.size, size; pc < end; pc += size) {
		size = MIN(end - pc, PAGE_SIZE - pc % PAGE_SIZE);
		emit_load(e, borrowed.page,
			  IN_CACHE(open_page(e->cache, b->module->mutable_code, &version, pc)));
		compare(e, borrowed, (int32_t)(pc % PAGE_SIZE), module_bytes(b->module, pc), size,
			stale);
	}
	e->state.progress = PROGRESS_BEFORE;
	count_open_block(b);
	give_back(e, borrowed, !flags_are_dead(b, 0));
}

/* ---- Using old translations again ---- */

static const uint8_t *source_of(const struct fragment *fragment)
{
	const struct trace_insn *insn = fragment->insns;

	while (insn->kinds)
		insn++;
	return (const uint8_t *)(insn + 1);
}

bool verify_agrees(const struct builder *b, const struct fragment *other)
{
	uint64_t pc = builder_pc(b, b->e.state.insn);
	const uint8_t *theirs = source_of(other) + (pc - other->pc);
	const uint8_t *ours = builder_source(b);

	/* Theirs may be shorter, but then differs before its end. */
	for (unsigned i = 0; i < builder_insn(b)->length; i++)
		if (ours[i] != theirs[i])
			return false;
	return true;
}

static bool fits(const struct code_cache *cache, const struct module *module,
		 const struct version *version)
{
	return version->size <= module->end - module->start &&
	       (version->ends_at_stores || !module->mutable_code->is_writable) &&
	       !memcmp(source_of(&cache->fragments.items[version->fragment]), module->text,
		       version->size);
}

bool verify_revive(struct code_cache *cache, struct module *module, uint32_t number)
{
	const struct version *versions = module->mutable_code->versions.items;
	const struct version *head = &versions[number], *version = &versions[head->older];

	for (unsigned tried = 1; !fits(cache, module, version); tried++) {
		/* A head that has been replaced has lost its first instruction. */
		if (version->older == number || tried == MAX_REVIVED)
			return false;
		version = &versions[version->older];
	}
	open_page(cache, module->mutable_code, version, module->start);
	open_page(cache, module->mutable_code, version, module->start + version->size - 1);
	if (version != head)
		redirect(cache, head->code, version->code);
	return true;
}
