/*
 * The code that logs accesses. A fragment loads the cursor once, writes each memref at a fixed
 * distance from it, and moves it as it leaves. The supervisor knows from the paths how many memrefs
 * there are, so none of this needs undoing when a signal arrives.
 */
#include <Zydis/Zydis.h>
#include <assert.h>

#include "engine/translate/draft.h"

#define ENTRY_MEMREFS  5
#define RETURN_MEMREFS 3
#define SYNC_MEMREFS   3

void log_begin(struct draft *draft)
{
	struct logging *logging = &draft->logging;

	logging->used = 1U << RSP;
	logging->memrefs = logging->written = 0;
	logging->first_raw = MAX_FRAGMENT;
	logging->holds_registers = false;
}

static bool reports_return(const struct draft *draft, unsigned index)
{
	return draft->module->reports_returns && draft->insns[index].flow == FLOW_RETURN;
}

/* The memrefs of instruction @index that say nothing of memory, and the registers that they read.
 */
static unsigned hook_memrefs(const struct draft *draft, unsigned index, unsigned *used)
{
	const struct hook *hook = draft->logging.hooks[index];

	*used |= (hook ? 1U << RAX | 1U << RCX | 1U << RDX | 1U << RSI | 1U << RDI : 0) |
		 reports_return(draft, index) << RAX;
	return (hook && hook->sync) * SYNC_MEMREFS + (hook && !hook->sync) * ENTRY_MEMREFS +
	       reports_return(draft, index) * RETURN_MEMREFS;
}

int log_admit(struct draft *draft, uint64_t pc)
{
	struct logging *logging = &draft->logging;
	struct footprint *footprint = &logging->footprints[draft->count];
	const struct insn *insn = &draft->insns[draft->count];
	unsigned used = logging->used, memrefs;
	bool is_raw;

	if (!draft_logs_memrefs(draft))
		return 0;
	footprint_find(footprint, module_bytes(draft->module, pc), insn->length, pc);
	logging->hooks[draft->count] = module_hook(draft->module, pc, insn->flow == FLOW_RETURN);
	used |= footprint->registers | (insn->far_form != FAR_NONE) << insn->base;
	memrefs = hook_memrefs(draft, draft->count, &used);
	is_raw = memrefs;
	for (unsigned i = 0; i < footprint->count; i++) {
		memrefs += operand_memrefs(&footprint->operands[i]);
		is_raw |= footprint->operands[i].header.word != 0;
	}
	if (footprint->sets_fs || __builtin_popcount(used) > NR_REGS - 2 ||
	    logging->memrefs + memrefs > TRACE_MAX_MEMREFS ||
	    (draft->count && logging->hooks[draft->count]))
		return -1;
	logging->used = used;
	logging->memrefs += memrefs;
	if (is_raw && logging->first_raw > draft->count)
		logging->first_raw = draft->count;
	return (int)memrefs;
}

/* Those that compilers use last are the least likely to be waited for. */
static enum reg take_register(struct logging *logging)
{
	static const uint8_t order[] = { R11, R10, R9,	R8,  RCX, RSI, RDI, RDX,
					 R15, R14, R13, R12, RBP, RBX, RAX };
	const uint8_t *reg = order;

	while (logging->used & 1U << *reg)
		reg++;
	logging->used |= 1U << *reg;
	return *reg;
}

static void borrow_registers(struct draft *draft)
{
	struct logging *logging = &draft->logging;

	logging->cursor = take_register(logging);
	logging->scratch = take_register(logging);
	logging->holds_registers = true;
	emit_save(&draft->e, logging->cursor);
	emit_save(&draft->e, logging->scratch);
	emit_load(&draft->e, logging->cursor, CONTEXT(budget.memrefs));
}

static struct opnd memref_at(const struct draft *draft, unsigned memref, unsigned byte)
{
	return AT(draft->logging.cursor, memref * sizeof(uint64_t) + byte);
}

static void put_register(struct draft *draft, enum reg reg)
{
	emit_store(&draft->e, memref_at(draft, draft->logging.written++, 0), reg);
}

static void put_constant(struct draft *draft, uint64_t value)
{
	emit_constant(&draft->e, draft->logging.scratch, value);
	put_register(draft, draft->logging.scratch);
}

/* Returns the register that then holds the address. */
static enum reg compute(struct draft *draft, const struct address *address)
{
	enum reg scratch = draft->logging.scratch;
	struct emitter *e = &draft->e;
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

static void put_access(struct draft *draft, const struct operand *operand)
{
	const struct address *address = &operand->address;
	struct opnd tag = memref_at(draft, draft->logging.written, TRACE_TAG_SHIFT / 8);

	if (address->base == NO_REG && address->index == NO_REG && !address->uses_fs) {
		put_constant(draft, (address->displacement & TRACE_ADDRESS_MASK) |
					    (uint64_t)operand->tag << TRACE_TAG_SHIFT);
		return;
	}
	put_register(draft, compute(draft, address));
	emit_op_immediate(&draft->e, OP_STORE, sizeof(operand->tag), tag, operand->tag);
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

static void put_vector(struct draft *draft, const struct operand *operand, ZydisRegister reg,
		       unsigned memrefs)
{
	ZydisEncoderRequest request = { .machine_mode = ZYDIS_MACHINE_MODE_LONG_64,
					.mnemonic = store_for(reg, operand) };
	ZydisEncoderOperand *next = request.operands;
	uint8_t bytes[MAX_INSN_LENGTH];
	ZyanUSize size = sizeof(bytes);
	ZyanStatus status;

	next->type = ZYDIS_OPERAND_TYPE_MEMORY;
	next->mem.base = ZYDIS_REGISTER_RAX + draft->logging.cursor;
	next->mem.displacement = (ZyanI64)(draft->logging.written * sizeof(uint64_t));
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
	emit_bytes(&draft->e, bytes, size);
	draft->logging.written += memrefs;
}

static void put_operand(struct draft *draft, const struct operand *operand)
{
	unsigned end = draft->logging.written + operand_memrefs(operand);
	union raw_header header = operand->header;

	if (header.word)
		put_constant(draft, header.word);
	put_access(draft, operand);
	if (!header.word && operand->tag & TAG_RANGE) {
		put_constant(draft, operand->range);
	} else if (header.word && header.form == RAW_STRING) {
		/* If a signal comes before the second is written again, nothing has moved. */
		put_register(draft, operand->address.base);
		put_register(draft, operand->address.base);
	} else if (header.form == RAW_BIT) {
		put_register(draft, operand->bit_offset);
	} else if (header.form == RAW_LANES && !operand->mask) {
		emit_set_if(&draft->e, draft_insn(draft)->condition,
			    memref_at(draft, draft->logging.written, 0));
	} else if (header.form == RAW_LANES) {
		put_vector(draft, operand, operand->mask,
			   header.mask_is_vector ? VECTOR_MASK_WORDS : 1);
		if (header.index_size)
			put_vector(draft, operand, operand->indices, INDEX_WORDS);
	}
	draft->logging.written = end;
}

static void put_time(struct draft *draft)
{
	struct emitter *e = &draft->e;
	unsigned memref = draft->logging.written++;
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
	emit_op(e, OP_STORE, 4, RAX, memref_at(draft, memref, 0));
	emit_op(e, OP_STORE, 4, RDX, memref_at(draft, memref, sizeof(uint32_t)));
	emit_restore(e, RDX);
	emit_restore(e, RAX);
}

static void put_entry(struct draft *draft, const struct hook *hook)
{
	union raw_header header = hook->sync ? raw_header(RAW_SYNC, SYNC_MEMREFS)
					     : raw_header(RAW_ENTRY, ENTRY_MEMREFS);

	header.which = hook->sync ? hook->sync : hook->function;
	put_constant(draft, header.word);
	if (hook->sync) {
		put_register(draft, RDI);
		put_time(draft);
		return;
	}
	put_register(draft, RSP);
	put_register(draft, RDI);
	put_register(draft, RSI);
	put_register(draft, RDX);
}

void log_before(struct draft *draft)
{
	unsigned index = draft->e.state.insn;
	const struct footprint *footprint = &draft->logging.footprints[index];
	const struct hook *hook = draft->logging.hooks[index];

	if (!draft->trace[index].nr_memrefs)
		return;
	if (!draft->logging.holds_registers)
		borrow_registers(draft);
	if (hook)
		put_entry(draft, hook);
	if (reports_return(draft, index)) {
		put_constant(draft, raw_header(RAW_RETURN, RETURN_MEMREFS).word);
		put_register(draft, RSP);
		put_register(draft, RAX);
	}
	for (unsigned i = 0; i < footprint->count; i++)
		put_operand(draft, &footprint->operands[i]);
}

/* How far a string instruction went, and which way, shows in its registers. */
void log_after(struct draft *draft)
{
	const struct footprint *footprint = &draft->logging.footprints[draft->e.state.insn - 1];
	unsigned end = draft->logging.written;

	for (int i = draft_logs_memrefs(draft) ? footprint->count - 1 : -1; i >= 0; i--) {
		const struct operand *operand = &footprint->operands[i];

		if (operand->header.word && operand->header.form == RAW_STRING)
			emit_store(&draft->e, memref_at(draft, end - 1, 0), operand->address.base);
		end -= operand_memrefs(operand);
	}
}

void log_commit(const struct draft *draft, struct emitter *e)
{
	const struct logging *logging = &draft->logging;

	if (!logging->holds_registers)
		return;
	emit_add_keeping_flags(e, logging->cursor, (int32_t)(logging->written * sizeof(uint64_t)));
	emit_store(e, CONTEXT(budget.memrefs), logging->cursor);
}

void log_release(struct draft *draft, struct emitter *e)
{
	struct logging *logging = &draft->logging;

	if (!logging->holds_registers)
		return;
	emit_restore(e, logging->scratch);
	emit_restore(e, logging->cursor);
	/* After a side exit, the fragment goes on with them. */
	logging->holds_registers = e != &draft->e;
}
