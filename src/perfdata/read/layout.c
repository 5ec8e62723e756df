/* The header of a perf.data file, and the tables of events and features that it points at. */
#include "perfdata/read/layout.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>

#define PIPE_HEADER_SIZE offsetof(struct perfdata_header, attr_entry_size)
#define OLD_HEADER_SIZE	 offsetof(struct perfdata_header, features)

static void read_event(struct record_source *source, struct file_description *description,
		       struct cursor attr)
{
	struct perfdata_section section;
	struct cursor ids;
	void *bytes;

	attr.left -= sizeof(section);
	memcpy(&section, attr.next + attr.left, sizeof(section));
	bytes = source_load(source, section, &ids);
	/* Our own files may have the IDs at their end. A lone event can do without. */
	description_add_event(description, &attr, bytes ? &ids : &(struct cursor){ 0 });
	free(bytes);
}

static void read_events(struct record_source *source, struct file_description *description,
			const struct perfdata_header *header)
{
	struct cursor table, entry = { .left = header->attr_entry_size };
	void *bytes;

	if (entry.left < PERF_ATTR_SIZE_VER0 + sizeof(struct perfdata_section)) {
		source_fault(source, PIPE_HEADER_SIZE, "its events are too short");
		return;
	}
	bytes = source_load(source, header->attrs, &table);
	while (bytes && (entry.next = cursor_take(&table, entry.left, 1)))
		read_event(source, description, entry);
	free(bytes);
}

static bool has_feature(const struct perfdata_header *header, unsigned feature)
{
	return header->features[feature / 64] >> feature % 64 & 1;
}

static void read_features(struct record_source *source, struct file_description *description,
			  const struct perfdata_header *header)
{
	uint64_t entry = header->data.offset + header->data.size;

	for (unsigned feature = 0; feature < CHAR_BIT * sizeof(header->features); feature++) {
		struct perfdata_section section;
		struct cursor body = { 0 };
		void *bytes;

		if (!has_feature(header, feature))
			continue;
		if (!source_read(source, entry, &section, sizeof(section)))
			return;
		entry += sizeof(section);
		bytes = source_load(source, section, &body);
		if (bytes)
			description_add_feature(description, feature, &body);
		if (body.overrun)
			source_fault(source, section.offset, "a feature overruns its section");
		free(bytes);
	}
}

static struct perfdata_section rest_of_file(const struct record_source *source, uint64_t offset)
{
	offset = MIN(offset, source->size);
	return (struct perfdata_section){ offset, source->size - offset };
}

/* A recorder writes the data's size last. With no data, the table of features comes at once. */
static bool is_unfinished(struct record_source *source, const struct perfdata_header *header)
{
	struct perfdata_section first;

	if (header->data.size || rest_of_file(source, header->data.offset).size < sizeof(first))
		return false;
	/* Read as an offset, a record's header is huge: its size is in the top bits. */
	return source_read(source, header->data.offset, &first, sizeof(first)) &&
	       first.offset > source->size;
}

static struct perfdata_section read_parts(struct record_source *source,
					  struct file_description *description,
					  const struct perfdata_header *header)
{
	struct perfdata_section rest = rest_of_file(source, header->data.offset);

	read_events(source, description, header);
	if (is_unfinished(source, header)) {
		source_fault(source, offsetof(struct perfdata_header, data.size),
			     "the data has no size, so the recording was never finished");
		return rest;
	}
	if (header->data.size > rest.size || header->data.offset > source->size) {
		source_fault(source, source->size, "the file is cut short");
		return rest;
	}
	if (has_feature(header, PERFDATA_DIR_FORMAT) && !source->parts.count)
		source_fault(
			source, header->data.offset,
			"its samples are in the files data.0, data.1...; name the folder that has them all");
	read_features(source, description, header);
	return header->data;
}

struct perfdata_section layout_read(struct record_source *source,
				    struct file_description *description)
{
	const struct perfdata_section nothing = { 0 };
	struct perfdata_header header = { 0 };

	if (!source_read(source, 0, &header, PIPE_HEADER_SIZE))
		return nothing;
	if (header.size == PIPE_HEADER_SIZE)
		return rest_of_file(source, PIPE_HEADER_SIZE);
	if (header.size != OLD_HEADER_SIZE && header.size < sizeof(header)) {
		source_fault(source, sizeof(header.magic), "the header has an unknown size");
		return nothing;
	}
	if (!source_read(source, 0, &header, MIN(header.size, sizeof(header))))
		return nothing;
	return read_parts(source, description, &header);
}
