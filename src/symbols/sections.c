/* The sections of an ELF file, however they are compressed. libelf 0.188 knows only zlib. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include "symbols/internal.h"

#define COMPRESSED_BY_ZSTD 2 /* ELFCOMPRESS_ZSTD */

Elf_Data *sections_next(Elf *elf, const char *name, Elf_Scn **section)
{
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return NULL;
	while ((*section = elf_nextscn(elf, *section)) && gelf_getshdr(*section, &header)) {
		const char *found = elf_strptr(elf, names, header.sh_name) ?: "";
		const bool is_gnu = !strncmp(found, ".z", 2);

		if (!*found || header.sh_type == SHT_NOBITS ||
		    strcmp(found + 1 + is_gnu, name + 1) != 0)
			continue;
		if (is_gnu)
			elf_compress_gnu(*section, 0, 0); /* which fails if libdw has done it */
		if (header.sh_flags & SHF_COMPRESSED && elf_compress(*section, 0, 0) < 0)
			return NULL;
		return elf_getdata(*section, NULL);
	}
	return NULL;
}

Elf_Data *sections_find(Elf *elf, const char *name)
{
	Elf_Scn *section = NULL;

	return sections_next(elf, name, &section);
}

off_t sections_append(int fd, const void *bytes, size_t size)
{
	const off_t start = lseek(fd, 0, SEEK_END);

	for (size_t done = 0; done < size;) {
		ssize_t more = write(fd, (const char *)bytes + done, size - done);

		if (more <= 0)
			return -1;
		done += more;
	}
	return start;
}

/* Returns a file in memory with the bytes of @elf, or -1. */
static int copy_file(Elf *elf)
{
	int copy = memfd_create("debug", MFD_CLOEXEC);
	size_t size;
	const char *bytes = elf_rawfile(elf, &size);

	if (copy >= 0 && (!bytes || sections_append(copy, bytes, size) < 0)) {
		close(copy);
		return -1;
	}
	return copy;
}

static bool rewrite_header(int copy, Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
	const size_t size = gelf_fsize(elf, ELF_T_SHDR, 1, EV_CURRENT);
	GElf_Ehdr file;

	return gelf_getehdr(elf, &file) && gelf_update_shdr(section, header) &&
	       pwrite(copy,
		      gelf_getclass(elf) == ELFCLASS64 ? (void *)elf64_getshdr(section)
						       : elf32_getshdr(section),
		      size, (off_t)(file.e_shoff + elf_ndxscn(section) * size)) == (ssize_t)size;
}

/* Adds the plain bytes of @section to the end of @copy, and has its header point there. */
static bool unpack(int copy, Elf *elf, Elf_Scn *section, size_t size)
{
	const size_t skipped = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
	const Elf_Data *packed = elf_rawdata(section, NULL);
	void *plain = malloc(size); /* not memory_new(), as the size is the file's to choose */
	GElf_Shdr header;
	off_t offset = -1;

	if (plain && packed &&
	    ZSTD_decompress(plain, size, (char *)packed->d_buf + skipped,
			    packed->d_size - skipped) == size)
		offset = sections_append(copy, plain, size);
	free(plain);
	if (offset < 0 || !gelf_getshdr(section, &header))
		return false;
	header.sh_flags &= ~SHF_COMPRESSED;
	header.sh_offset = offset;
	header.sh_size = size;
	return rewrite_header(copy, elf, section, &header);
}

/* Takes over @fd, which may be -1. */
static Elf *read_elf(int fd)
{
	Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);

	elf_cntl(elf, ELF_C_FDREAD);
	if (fd >= 0)
		close(fd);
	return elf;
}

int sections_unpack(struct binary *binary, const char *path)
{
	Elf *elf = read_elf(binary_open_regular(path));
	GElf_Chdr packing;
	int copy = -1;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getchdr(section, &packing) || packing.ch_type == ELFCOMPRESS_ZLIB)
			continue;
		if (packing.ch_type != COMPRESSED_BY_ZSTD) {
			binary_complain(
				binary,
				"%s is compressed by the unknown method %u; use zlib or zstd", path,
				packing.ch_type);
			break;
		}
		copy = copy < 0 ? copy_file(elf) : copy;
		if (!unpack(copy, elf, section, packing.ch_size)) {
			binary_complain(binary, "%s has a damaged zstd section; build it again",
					path);
			break;
		}
	}
	elf_end(elf);
	return copy;
}

Elf *sections_open(struct binary *binary, const char *path)
{
	const int copy = sections_unpack(binary, path);

	return read_elf(copy < 0 ? binary_open_regular(path) : copy);
}
