/* The names in a jit-PID.dump, whose format perf's jitdump-specification.txt gives. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "symbols/internal.h"

#define MAGIC	       0x4a695444
#define ARCH_TIMESTAMP 1 /* a flag: its times are the TSC's */
#define MAX_NAME_SIZE  4096

enum record_type {
	CODE_LOAD,
	CODE_MOVE,
};

struct dump_header {
	uint32_t magic, version, size, machine, unused, pid;
	uint64_t time, flags;
};

struct dump_record {
	uint32_t type, size;
	uint64_t time;
	uint32_t pid, tid;
	uint64_t address;
	union {
		struct {
			uint64_t start, size, index;
			char name[MAX_NAME_SIZE]; /* and after its end, the code */
		} load;
		struct {
			uint64_t from, to, size, index;
		} move;
	};
};

struct loaded {
	uint64_t key; /* the compiler's index of the code */
	uint64_t offset;
};

struct reading {
	struct binary *binary;
	struct jitdump *dump;
	struct table loaded;
	uint64_t next_offset;
};

static void take_load(struct reading *reading, const struct dump_record *record)
{
	const uint64_t offset = reading->next_offset;

	if (record->load.size > UINT32_MAX)
		return;
	reading->next_offset += record->load.size;
	((struct loaded *)table_get(&reading->loaded, &record->load.index))->offset = offset;
	listing_add_function(reading->binary, offset, record->load.size, record->load.name);
	VECTOR_PUSH(&reading->dump->codes, (struct jit_code){ record->load.start, record->load.size,
							      offset, record->time });
}

static void take_move(struct reading *reading, const struct dump_record *record)
{
	const struct loaded *loaded = table_find(&reading->loaded, &record->move.index);

	if (loaded)
		VECTOR_PUSH(&reading->dump->codes,
			    (struct jit_code){ record->move.to, record->move.size, loaded->offset,
					       record->time });
}

/* A compiler that still runs, or was killed, leaves a part of a record at the end. */
static void read_records(struct reading *reading, FILE *file, off_t offset)
{
	const size_t prefix = offsetof(struct dump_record, pid);
	struct dump_record record;

	for (; !fseeko(file, offset, SEEK_SET) && fread(&record, prefix, 1, file);
	     offset += record.size) {
		const size_t size = MIN(record.size, sizeof(record) - 1);

		if (size < prefix) {
			binary_complain(reading->binary, "the record at offset %jd is damaged",
					(intmax_t)offset);
			return;
		}
		if (fread((char *)&record + prefix, 1, size - prefix, file) != size - prefix)
			return;
		((char *)&record)[size] = '\0';
		if (record.type == CODE_LOAD && size >= offsetof(struct dump_record, load.name))
			take_load(reading, &record);
		if (record.type == CODE_MOVE &&
		    size >= offsetof(struct dump_record, move) + sizeof(record.move))
			take_move(reading, &record);
	}
}

enum binary_status binary_open_jitdump(const char *path, struct strings *names,
				       struct binary **binary, struct jitdump *dump)
{
	struct reading reading = { .dump = dump, .loaded = TABLE_OF(struct loaded) };
	FILE *file = listing_open(path);
	struct dump_header header;

	*dump = (struct jitdump){ 0 };
	*binary = NULL;
	if (!file)
		return BINARY_MISSING;
	*binary = reading.binary = listing_new(names);
	VECTOR_PUSH(&(*binary)->segments, (GElf_Phdr){ .p_filesz = UINT64_MAX });
	if (fread(&header, sizeof(header), 1, file) && header.magic == MAGIC) {
		dump->is_monotonic = !(header.flags & ARCH_TIMESTAMP);
		read_records(&reading, file, header.size);
	} else {
		binary_complain(*binary, "it does not start as a JIT dump does");
	}
	table_free(&reading.loaded);
	fclose(file);
	return BINARY_READ;
}
