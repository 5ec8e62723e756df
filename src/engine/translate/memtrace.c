/*
 * The code that logs accesses. A fragment loads the cursor once, writes each memref at a fixed
 * distance from it, and moves it as it leaves. The supervisor knows from the paths how many memrefs
 * there are, so none of this needs undoing when a signal arrives.
 */
#include <Zydis/Zydis.h>
#include <assert.h>

#include "engine/translate/builder.h"

#define ENTRY_MEMREFS  5
#define RETURN_MEMREFS 3
#define SYNC_MEMREFS   3

void memtrace_begin(struct builder *b)
{
	struct memtrace *memtrace = &b->memtrace;

	memtrace->used = 1U << RSP;
	memtrace->memrefs = memtrace->written = 0;
	memtrace->first_raw = MAX_FRAGMENT;
	memtrace->holds_registers = false;
}

static bool reports_return(const struct builder *b, unsigned index)
{
	return b->module->reports_returns && b->insns[index].flow == FLOW_RETURN;
}

/* How many memrefs instruction @index needs for hooks. Adds the registers that they read. */
static unsigned hook_memrefs(const struct builder *b, unsigned index, unsigned *used)
{
	const struct hook *hook = b->memtrace.hooks[index];

	*used |= (hook ? 1U << RAX | 1U << RCX | 1U << RDX | 1U << RSI | 1U << RDI : 0) |
		 reports_return(b, index) << RAX;
	return (hook && hook->sync) * SYNC_MEMREFS + (hook && !hook->sync) * ENTRY_MEMREFS +
	       reports_return(b, index) * RETURN_MEMREFS;
}

int memtrace_admit(struct builder *b, uint64_t pc)
{
	struct memtrace *memtrace = &b->memtrace;
	struct mem_operands *mem = &memtrace->mem[b->count];
	const struct insn *insn = &b->insns[b->count];
	unsigned used = memtrace->used, memrefs;
	bool is_raw;

	if (!builder_logs_memrefs(b))
		return 0;
	mem_operands_find(mem, module_bytes(b->module, pc), insn->length, pc);
	memtrace->hooks[b->count] = module_hook(b->module, pc, insn->flow == FLOW_RETURN);
	used |= mem->registers | (insn->far_form != FAR_NONE) << insn->base;
	memrefs = hook_memrefs(b, b->count, &used);
	is_raw = memrefs;
	for (unsigned i = 0; i < mem->count; i++) {
		memrefs += operand_memrefs(&mem->operands[i]);
		is_raw |= mem->operands[i].header.word != 0;
	}
	if (mem->sets_fs || __builtin_popcount(used) > NR_REGS - 2 ||
	    memtrace->memrefs + memrefs > TRACE_MAX_MEMREFS ||
	    (b->count && memtrace->hooks[b->count]))
		return -1;
	memtrace->used = used;
	memtrace->memrefs += memrefs;
	if (is_raw && memtrace->first_raw > b->count)
		memtrace->first_raw = b->count;
	return (int)memrefs;
}

/* Prefers those that compilers use last, so that little waits for their reload. */
static enum reg take_register(struct memtrace *memtrace)
{
	static const uint8_t order[] = { R11, R10, R9,	R8,  RCX, RSI, RDI, RDX,
					 R15, R14, R13, R12, RBP, RBX, RAX };
	const uint8_t *reg = order;

	while (memtrace->used & 1U << *reg)
		reg++;
	memtrace->used |= 1U << *reg;
	return *reg;
}

static void borrow_registers(struct builder *b)
{
	struct memtrace *memtrace = &b->memtrace;

	memtrace->cursor = take_register(memtrace);
	memtrace->scratch = take_register(memtrace);
	memtrace->holds_registers = true;
	emit_save(&b->e, memtrace->cursor);
	emit_save(&b->e, memtrace->scratch);
	emit_load(&b->e, memtrace->cursor, CONTEXT(budget.memrefs));
}

static struct opnd memref_at(const struct builder *b, unsigned memref, unsigned byte)
{
	return AT(b->memtrace.cursor, memref * sizeof(uint64_t) + byte);
}

static void put_register(struct builder *b, enum reg reg)
{
	emit_store(&b->e, memref_at(b, b->memtrace.written++, 0), reg);
}

static void put_constant(struct builder *b, uint64_t value)
{
	emit_constant(&b->e, b->memtrace.scratch, value);
	put_register(b, b->memtrace.scratch);
}

/* Returns the register that then holds the address. */
static enum reg compute(struct builder *b, const struct address *address)
{
	enum reg scratch = b->memtrace.scratch;
	struct emitter *e = &b->e;
	struct opnd sum =
		INDEXED(address->base, address->index, address->scale, address->displacement);

	if (address->adds_al) {
		emit_op(e, OP_MOVZX_8, 4, scratch, REGISTER(RAX));
		emit_op(e, OP_LEA, 8, scratch, INDEXED(sum.base, scratch, 1, 0));
	} else if (address->uses_fs) {
		emit_load(e, scratch, CONTEXT(fs_base));
		emit_op(e, OP_LEA, 8, scratch, INDEXED(sum.base, scratch, 1, sum.displacement));
		if (sum.index != NO_REG)
			emit_op(e, OP_LEA, 8, scratch, INDEXED(scratch, sum.index, sum.scale, 0));
	} else if (sum.index == NO_REG && !address->displacement && !address->is_short) {
		return address->base;
	} else {
		sum.is_short = address->is_short;
		emit_op(e, OP_LEA, 8, scratch, sum);
	}
	return scratch;
}

static void put_access(struct builder *b, const struct operand *operand)
{
	const struct address *address = &operand->address;
	struct opnd tag = memref_at(b, b->memtrace.written, TRACE_TAG_SHIFT / 8);

	if (address->base == NO_REG && address->index == NO_REG && !address->uses_fs) {
		put_constant(b, (address->displacement & TRACE_ADDRESS_MASK) |
					(uint64_t)operand->tag << TRACE_TAG_SHIFT);
		return;
	}
	put_register(b, compute(b, address));
	emit_op_immediate(&b->e, OP_STORE_IMM, sizeof(operand->tag), tag, operand->tag);
}

/* The shortest forms that the program's own instruction shows the CPU to have. */
static ZydisMnemonic store_for(ZydisRegister reg, const struct operand *operand)
{
	if (ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_MASK)
		return operand->header.mask_lanes <= 16 ? ZYDIS_MNEMONIC_KMOVW
							: ZYDIS_MNEMONIC_KMOVQ;
	if (ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_MMX)
		return ZYDIS_MNEMONIC_MOVQ;
	if (!operand->header.mask_is_vector)
		return ZYDIS_MNEMONIC_VMOVDQU32;
	return operand->tag & TAG_SIZE_MASK ? ZYDIS_MNEMONIC_VMOVDQU : ZYDIS_MNEMONIC_MOVDQU;
}

static void put_vector(struct builder *b, const struct operand *operand, ZydisRegister reg,
		       unsigned memrefs)
{
	ZydisEncoderRequest request = { .machine_mode = ZYDIS_MACHINE_MODE_LONG_64,
					.mnemonic = store_for(reg, operand) };
	ZydisEncoderOperand *next = request.operands;
	uint8_t bytes[MAX_INSN_LENGTH];
	ZyanUSize size = sizeof(bytes);
	ZyanStatus status;

	next->type = ZYDIS_OPERAND_TYPE_MEMORY;
	next->mem.base = ZYDIS_REGISTER_RAX + b->memtrace.cursor;
	next->mem.displacement = (ZyanI64)(b->memtrace.written * sizeof(uint64_t));
	next++->mem.size = request.mnemonic == ZYDIS_MNEMONIC_KMOVW
				   ? 2
				   : ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, reg) / 8;
	if (request.mnemonic == ZYDIS_MNEMONIC_VMOVDQU32)
		*next++ = (ZydisEncoderOperand){ ZYDIS_OPERAND_TYPE_REGISTER,
						 .reg.value = ZYDIS_REGISTER_K0 };
	*next++ = (ZydisEncoderOperand){ ZYDIS_OPERAND_TYPE_REGISTER, .reg.value = reg };
	request.operand_count = next - request.operands;
	status = ZydisEncoderEncodeInstruction(&request, bytes, &size);
	assert(ZYAN_SUCCESS(status));
	emit_bytes(&b->e, bytes, size);
	b->memtrace.written += memrefs;
}

static void put_operand(struct builder *b, const struct operand *operand)
{
	unsigned end = b->memtrace.written + operand_memrefs(operand);
	union raw_header header = operand->header;

	if (header.word)
		put_constant(b, header.word);
	put_access(b, operand);
	if (!header.word && operand->tag & TAG_RANGE) {
		put_constant(b, operand->range_size);
	} else if (header.word && header.form == RAW_STRING) {
		/* The second is rewritten afterwards; until then, the range is empty. */
		put_register(b, operand->address.base);
		put_register(b, operand->address.base);
	} else if (header.form == RAW_BIT) {
		put_register(b, operand->bit_offset);
	} else if (header.form == RAW_LANES && !operand->mask) {
		emit_set_if(&b->e, builder_insn(b)->condition,
			    memref_at(b, b->memtrace.written, 0));
	} else if (header.form == RAW_LANES) {
		put_vector(b, operand, operand->mask,
			   header.mask_is_vector ? VECTOR_MASK_WORDS : 1);
		if (header.index_size)
			put_vector(b, operand, operand->indices, INDEX_WORDS);
	}
	b->memtrace.written = end;
}

static void put_time(struct builder *b)
{
	struct emitter *e = &b->e;
	unsigned memref = b->memtrace.written++;
	uint32_t no_tsc;

	emit_save(e, RAX);
	emit_save(e, RDX);
	emit_save(e, RCX);
	emit_load(e, RCX, CONTEXT(has_tsc));
	emit_load(e, RAX, REGISTER(RCX));
	emit_load(e, RDX, REGISTER(RCX));
	no_tsc = emit_short_branch(e, OP_JRCXZ); /* which leaves a time of 0 */
	emit_bare(e, OP_RDTSC);
	emit_label(e, no_tsc);
	emit_restore(e, RCX);
	emit_op(e, OP_STORE, 4, RAX, memref_at(b, memref, 0));
	emit_op(e, OP_STORE, 4, RDX, memref_at(b, memref, sizeof(uint32_t)));
	emit_restore(e, RDX);
	emit_restore(e, RAX);
}

static void put_entry(struct builder *b, const struct hook *hook)
{
	union raw_header header = hook->sync ? raw_header(RAW_SYNC, SYNC_MEMREFS)
					     : raw_header(RAW_ENTRY, ENTRY_MEMREFS);

	header.which = hook->sync ? hook->sync : hook->function;
	put_constant(b, header.word);
	if (hook->sync) {
		put_register(b, RDI);
		put_time(b);
		return;
	}
	put_register(b, RSP);
	put_register(b, RDI);
	put_register(b, RSI);
	put_register(b, RDX);
}

void memtrace_before(struct builder *b)
{
	unsigned index = b->e.state.insn;
	const struct mem_operands *mem = &b->memtrace.mem[index];
	const struct hook *hook = b->memtrace.hooks[index];

	if (!b->trace[index].nr_memrefs)
		return;
	if (!b->memtrace.holds_registers)
		borrow_registers(b);
	if (hook)
		put_entry(b, hook);
	if (reports_return(b, index)) {
		put_constant(b, raw_header(RAW_RETURN, RETURN_MEMREFS).word);
		put_register(b, RSP);
		put_register(b, RAX);
	}
	for (unsigned i = 0; i < mem->count; i++)
		put_operand(b, &mem->operands[i]);
}

/* How far a string instruction went, and which way, shows in its registers. */
void memtrace_after(struct builder *b)
{
	const struct mem_operands *mem = &b->memtrace.mem[b->e.state.insn - 1];
	unsigned end = b->memtrace.written;

	for (int i = builder_logs_memrefs(b) ? mem->count - 1 : -1; i >= 0; i--) {
		const struct operand *operand = &mem->operands[i];

		if (operand->header.word && operand->header.form == RAW_STRING)
			emit_store(&b->e, memref_at(b, end - 1, 0), operand->address.base);
		end -= operand_memrefs(operand);
	}
}

void memtrace_commit(const struct builder *b, struct emitter *e)
{
	const struct memtrace *memtrace = &b->memtrace;

	if (!memtrace->holds_registers)
		return;
	emit_add_keeping_flags(e, memtrace->cursor,
			       (int32_t)(memtrace->written * sizeof(uint64_t)));
	emit_store(e, CONTEXT(budget.memrefs), memtrace->cursor);
}

void memtrace_release(struct builder *b, struct emitter *e)
{
	struct memtrace *memtrace = &b->memtrace;

	if (!memtrace->holds_registers)
		return;
	emit_restore(e, memtrace->scratch);
	emit_restore(e, memtrace->cursor);
	/* After a side exit, the fragment goes on with them. */
	memtrace->holds_registers = e != &b->e;
}
