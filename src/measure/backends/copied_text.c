/* Finds where each mapped ELF file's code belongs, and compares what is there with the file. */
#include "measure/backends/copied_text.h"

#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <unistd.h>

#include "process/map_files.h"
#include "process/maps.h"

void copied_text_clear(struct copied_text *text)
{
	free(text->segments.items);
	strings_free(&text->paths);
	*text = (struct copied_text){ 0 };
}

/* MAP_HUGETLB memory shows as a deleted file. */
static bool is_anonymous(const struct mapping *mapping)
{
	return mapping->inode ? strstr(mapping->path, " (deleted)") != NULL
			      : strncmp(mapping->path, "[v", 2) != 0;
}

/* It replaces the segment of an unmapped file at the same address. */
static void put_segment(struct copied_text *text, const struct mapping *segment)
{
	for (size_t i = 0; i < text->segments.count; i++) {
		struct mapping *old = &text->segments.items[i];

		if (old->start == segment->start && old->offset == segment->offset) {
			*old = *segment;
			return;
		}
	}
	VECTOR_PUSH(&text->segments, *segment);
}

/* @bias is what the loader has added to the addresses of the file, of which @part is mapped. */
static void add_segments(struct copied_text *text, Elf *elf, const struct mapping *part,
			 uint64_t bias)
{
	struct mapping segment = *part;
	GElf_Phdr header;

	segment.path = strings_add(&text->paths, part->path);
	for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
		if (header.p_type != PT_LOAD || !(header.p_flags & PF_X))
			continue;
		segment.start = bias + (header.p_vaddr & PAGE_MASK);
		segment.end = bias + roundup(header.p_vaddr + header.p_filesz, PAGE_SIZE);
		segment.offset = header.p_offset & PAGE_MASK;
		put_segment(text, &segment);
	}
}

/* Segments can share a page of the file, and then each gives a place that has to be tried. */
static void add_file(struct copied_text *text, pid_t tid, const struct mapping *part)
{
	int fd = map_files_open(tid, part);
	GElf_Phdr header;
	Elf *elf;

	if (fd < 0)
		return;
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	for (int i = 0; gelf_getphdr(elf, i, &header); i++)
		if (header.p_type == PT_LOAD && part->offset >= (header.p_offset & PAGE_MASK) &&
		    part->offset < header.p_offset + header.p_filesz)
			add_segments(text, elf, part,
				     part->start - part->offset + header.p_offset - header.p_vaddr);
	elf_end(elf);
	close(fd);
}

/* All of a file's code may have been replaced, but its data is still mapped. */
static void find_segments(struct copied_text *text, pid_t tid)
{
	uint64_t last_inode = 0;
	struct maps maps;

	copied_text_clear(text);
	text->is_current = true;
	if (!maps_read(&maps, tid))
		return;
	for (size_t i = 0; i < maps.data.count; i++) {
		const struct mapping *part = &maps.data.items[i];

		if (part->inode && part->inode != last_inode && part->flags == MAP_PRIVATE)
			add_file(text, tid, part);
		last_inode = part->inode;
	}
	maps_free(&maps);
}

/* One page that is the same, at the very address where the file would have it, is proof enough. */
static bool is_copy(pid_t tid, const struct mapping *piece)
{
	char in_memory[PAGE_SIZE], in_file[PAGE_SIZE];
	int fd = map_files_open(tid, piece);
	ssize_t size;

	if (fd < 0)
		return false;
	size = pread(fd, in_file, PAGE_SIZE, (off_t)piece->offset);
	close(fd);
	return size > 0 &&
	       process_vm_readv(tid, &(struct iovec){ in_memory, size }, 1,
				&(struct iovec){ (void *)piece->start, size }, 1, 0) == size &&
	       !memcmp(in_memory, in_file, size);
}

/* Finds the first piece of @mapping that is a copy, and describes it as the file's. */
static bool find_copy(const struct copied_text *text, pid_t tid, const struct mapping *mapping,
		      struct mapping *piece)
{
	for (size_t i = 0; i < text->segments.count; i++) {
		const struct mapping *segment = &text->segments.items[i];

		if (segment->end <= mapping->start || segment->start >= mapping->end)
			continue;
		*piece = *segment;
		piece->start = MAX(segment->start, mapping->start);
		piece->end = MIN(segment->end, mapping->end);
		piece->offset += piece->start - segment->start;
		piece->prot = mapping->prot;
		if (is_copy(tid, piece))
			return true;
	}
	return false;
}

void copied_text_restore(struct copied_text *text, pid_t tid, const struct mapping *mapping,
			 copied_text_write *write, void *user)
{
	struct mapping rest = *mapping, copy;

	if (!(mapping->prot & PROT_EXEC) || !is_anonymous(mapping)) {
		if (text->is_current && mapping->prot & PROT_EXEC && mapping->inode &&
		    mapping->flags == MAP_PRIVATE)
			add_file(text, tid, mapping);
		write(user, mapping);
		return;
	}
	if (!text->is_current)
		find_segments(text, tid);
	while (rest.start < rest.end && find_copy(text, tid, &rest, &copy)) {
		rest.end = copy.start;
		if (rest.start < rest.end)
			write(user, &rest);
		write(user, &copy);
		rest.offset += rest.inode ? copy.end - rest.start : 0;
		rest.start = copy.end;
		rest.end = mapping->end;
	}
	if (rest.start < rest.end)
		write(user, &rest);
}
