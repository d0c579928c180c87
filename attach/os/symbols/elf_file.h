/* The few facts that the tool needs from an ELF file, through libelf. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

struct elf_file {
    int fd;
    Elf *elf;
};

/* Takes over fd; passes a negative errno through. Call elf_file_close in any case. */
int elf_file_open(struct elf_file *file, int fd);
void elf_file_close(struct elf_file *file);

/* Keeps the program headers and all that has been read. Nothing else can be read afterwards. */
void elf_file_close_descriptor(struct elf_file *file);

/* Every process has the same vdso, so this is ours. file->elf is NULL if there is none. */
#define VDSO "[vdso]"
void elf_file_open_vdso(struct elf_file *file);

bool elf_file_has_section(const struct elf_file *file, GElf_Word type);

/* The content of the first section of this type, or NULL. */
Elf_Data *elf_file_section(const struct elf_file *file, GElf_Word type, GElf_Shdr *header);

/* The address, in the file's own terms, of what lies at this offset in it. False if that is not loaded. */
bool elf_file_address_of(const struct elf_file *file, uint64_t offset, uint64_t *address);

/* As perf stores it. The size is 0 if there is none. */
struct build_id {
    unsigned char bytes[20];
    uint32_t size;
};

struct build_id elf_file_build_id(const struct elf_file *file);

/* An old perf pads a short one with zeros. False if either is missing. */
bool build_ids_are_same(const struct build_id *a, const struct build_id *b);

struct build_id_text {
    char digits[41];
};

struct build_id_text build_id_text(const struct build_id *id);

/* The value of an exported symbol, or 0. */
uint64_t elf_file_export(const struct elf_file *file, const char *name);

/* The values of variables and functions that a 64-bit file does not export; 0 for each that is missing. The
 * names differ, and none is longer than ELF_NAME_MAX. The file's descriptor must be open. */
#define ELF_NAME_MAX 256
void elf_file_find_symbols(const struct elf_file *file, const char *const *names, uint64_t *values,
                           size_t count);

/* That of this program, and so of the machine that it is built for. */
const Elf64_Ehdr *elf_own_header(void);
