#include "attach/os/symbols/elf_copy.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach/os/symbols/elf_file.h"

/* The file's owner chooses the sizes. */
#define COPY_SIZE_MAX ((uint64_t)1 << 30)

struct copying {
    Elf *elf;
    int from, to;
    uint64_t copied;
    int error;
};

static void copy_range(struct copying *copying, uint64_t offset, uint64_t size)
{
    char bytes[65536];
    while (size > 0 && !copying->error && offset <= INT64_MAX) {
        ssize_t got = pread(copying->from, bytes, size < sizeof(bytes) ? size : sizeof(bytes), (off_t)offset);
        if (got == 0)
            return;
        if (got < 0 || pwrite(copying->to, bytes, (size_t)got, (off_t)offset) != got)
            copying->error = -EIO;
        else if ((copying->copied += (uint64_t)got) > COPY_SIZE_MAX)
            copying->error = -EFBIG;
        offset += (uint64_t)got;
        size -= (uint64_t)got;
    }
}

static void copy_segments(struct copying *copying, GElf_Word type)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(copying->elf, i, &segment); i++)
        if (segment.p_type == type)
            copy_range(copying, segment.p_offset, segment.p_filesz);
}

static bool is_unwind_data(const GElf_Shdr *header, const char *name)
{
    (void)header;
    return strcmp(name, ".eh_frame") == 0 || strcmp(name, ".eh_frame_hdr") == 0;
}

static bool is_of_symbols(const GElf_Shdr *header, const char *name)
{
    (void)name;
    return header->sh_type == SHT_SYMTAB || header->sh_type == SHT_DYNSYM || header->sh_type == SHT_STRTAB;
}

static void copy_sections(struct copying *copying, bool (*is_wanted)(const GElf_Shdr *, const char *))
{
    size_t names = 0;
    GElf_Shdr header;
    elf_getshdrstrndx(copying->elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(copying->elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
            continue;
        const char *name = elf_strptr(copying->elf, names, header.sh_name);
        if (elf_ndxscn(section) == names || header.sh_type == SHT_NOTE || (name && is_wanted(&header, name)))
            copy_range(copying, header.sh_offset, header.sh_size);
    }
}

static int copy_parts(int fd, int to, bool (*is_wanted)(const GElf_Shdr *, const char *))
{
    struct elf_file file;
    struct stat status;
    GElf_Ehdr head;
    size_t segments, sections;
    int rc = elf_file_open(&file, fd);
    struct copying copying = { file.elf, fd, to };
    if (rc < 0 || !gelf_getehdr(file.elf, &head) || elf_getphdrnum(file.elf, &segments) < 0 ||
        elf_getshdrnum(file.elf, &sections) < 0) {
        copying.error = -ENOEXEC;
    } else if (fstat(fd, &status) < 0 || ftruncate(to, status.st_size) < 0) {
        copying.error = -errno;
    } else {
        copy_range(&copying, 0, sizeof(head));
        copy_range(&copying, head.e_phoff, segments * head.e_phentsize);
        copy_range(&copying, head.e_shoff, sections * head.e_shentsize);
        copy_segments(&copying, PT_NOTE);
        copy_sections(&copying, is_wanted);
        /* Without sections, libdw finds the unwind data among what is loaded. */
        if (sections == 0 && is_wanted == is_unwind_data)
            copy_segments(&copying, PT_LOAD);
    }
    elf_end(file.elf);
    return copying.error;
}

int elf_copy_unwind_data(int fd, int to)
{
    return copy_parts(fd, to, is_unwind_data);
}

int elf_copy_symbols(int fd, int to)
{
    return copy_parts(fd, to, is_of_symbols);
}
