/* Opens each mapped file once, and looks each instruction up once. */
#include "report/resolver.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"

struct site_row {
	struct {
		const char *path;
		struct recorded_build_id build_id;
		uint64_t offset;
	} key;
	struct site site;
};

struct memo_row {
	struct {
		uint64_t kind, number;
		const void *thing;
	} key;
	const char *name;
};

void resolver_init(struct resolver *resolver, struct recording *recording)
{
	*resolver = (struct resolver){
		.recording = recording,
		.files = TABLE_OF(struct resolved_file),
		.sites = TABLE_OF(struct site_row),
		.memos = TABLE_OF(struct memo_row),
	};
}

void resolver_free(struct resolver *resolver)
{
	TABLE_FOR_EACH(struct resolved_file, file, &resolver->files)
		binary_close(file->binary);
	table_free(&resolver->files);
	table_free(&resolver->sites);
	table_free(&resolver->memos);
	strings_free(&resolver->names);
}

const char **resolver_memo(struct resolver *resolver, enum memo_kind kind, const void *thing,
			   uint64_t number)
{
	const struct memo_row wanted = { .key = { kind, number, thing } };
	struct memo_row *row = table_get(&resolver->memos, &wanted.key);

	return &row->name;
}

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

/* The kernel gives some anonymous memory the look of a path. */
bool resolver_is_file(const struct recorded_mapping *mapping)
{
	const char *path = mapping->path;

	return path[0] == '/' && path[1] != '/' && !starts_with(path, "/dev/zero") &&
	       !starts_with(path, "/anon_hugepage");
}

static struct resolved_file *open_file(struct resolver *resolver,
				       const struct recorded_mapping *mapping)
{
	const struct recorded_build_id *id = &mapping->build_id;
	const struct resolved_file wanted = { .key = { mapping->path, *id } };
	struct resolved_file *file = table_find(&resolver->files, &wanted.key);

	if (file)
		return file;
	file = table_get(&resolver->files, &wanted.key);
	file->status =
		binary_open(mapping->path, id->bytes, id->size, &resolver->names, &file->binary);
	return file;
}

static uint64_t file_offset(const struct recorded_mapping *mapping, uint64_t address)
{
	return address - mapping->start + mapping->offset;
}

struct binary *resolver_binary(struct resolver *resolver, const struct recorded_mapping *mapping,
			       uint64_t *address)
{
	struct binary *binary =
		resolver_is_file(mapping) ? open_file(resolver, mapping)->binary : NULL;

	return binary && binary_address(binary, file_offset(mapping, *address), address) ? binary
											 : NULL;
}

static bool is_system_header(const char *path)
{
	/* Clang finds libstdc++ by way of /usr/bin/../lib. */
	static const char *const folders[] = { "/usr/include/", "/usr/local/include/", "/usr/lib/",
					       "/usr/lib64/",	"/usr/bin/../",	       "/rustc/" };

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		if (starts_with(path, folders[i]))
			return true;
	return false;
}

static const char *find_source(struct resolver *resolver, struct binary *binary, uint64_t address)
{
	struct source_frame frames[SYMBOLS_MAX_FRAMES];
	size_t count = binary_frames(binary, address, frames);
	const struct source_frame *best = NULL;

	for (size_t i = 0; i < count && (!best || is_system_header(best->file)); i++)
		if (frames[i].file && frames[i].line)
			best = &frames[i];
	return best ? strings_format(&resolver->names, "%s:%u", basename(best->file), best->line)
		    : NULL;
}

/* perf adds a symbol to the kernel's name: "[kernel.kallsyms]_text". */
static const char *library_name(struct strings *names, const char *path)
{
	if (*path == '[')
		return strings_format(names, "%.*s]", (int)strcspn(path, "]"), path);
	return strings_add(names, basename(path));
}

static struct site look_up(struct resolver *resolver, const struct recorded_mapping *mapping,
			   uint64_t address)
{
	struct site site = { .library = library_name(&resolver->names, mapping->path) };
	uint64_t offset = file_offset(mapping, address);
	struct binary *binary = resolver_binary(resolver, mapping, &address);
	struct symbol function;

	if (resolver_is_file(mapping))
		open_file(resolver, mapping)->has_code = true;
	if (binary) {
		site.source = find_source(resolver, binary, address);
		site.operand = binary_operand(binary, address);
	}
	if (binary && binary_function(binary, address, &function)) {
		site.function = function.name;
		offset = address - function.start;
	}
	site.place = site.function ?: strings_format(&resolver->names, "in %s", site.library);
	site.label = site.source
			     ?: strings_format(&resolver->names, "%s+0x%" PRIx64,
					       site.function ?: site.library, offset);
	return site;
}

struct site resolver_site(struct resolver *resolver, const struct recorded_sample *sample,
			  uint64_t address)
{
	const struct recorded_mapping *mapping =
		recording_mapping(resolver->recording, sample, address);
	struct site_row wanted, *row;

	if (!mapping) {
		const char *unknown = strings_add(&resolver->names, UNKNOWN_NAME);

		return (struct site){ .library = unknown, .place = unknown, .label = unknown };
	}
	wanted = (struct site_row){ .key = { mapping->path, mapping->build_id,
					     file_offset(mapping, address) } };
	row = table_get(&resolver->sites, &wanted.key);
	if (!row->site.label)
		row->site = look_up(resolver, mapping, address);
	return row->site;
}
