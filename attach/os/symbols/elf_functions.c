#include "attach/os/symbols/elf_functions.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

#include "attach/base/collections.h"
#include "attach/base/error.h"
#include "attach/base/files.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define DEMANGLED_MAX 65536

static bool is_code(const GElf_Sym *symbol, Elf *elf, const char *name)
{
    GElf_Shdr section;
    int type = GELF_ST_TYPE(symbol->st_info);
    if (type == STT_FUNC || type == STT_GNU_IFUNC)
        return symbol->st_shndx != SHN_UNDEF;
    /* Hand-written assembly has plain labels. Arm's $x and $d only mark code and data. */
    return type == STT_NOTYPE && GELF_ST_BIND(symbol->st_info) != STB_LOCAL && *name != '$' &&
           gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section) && section.sh_flags & SHF_EXECINSTR;
}

static bool add_table(struct functions *functions, const struct elf_file *file, GElf_Word type)
{
    GElf_Shdr header;
    Elf_Data *symbols = elf_file_section(file, type, &header);
    GElf_Sym symbol;
    for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
        const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
        int binding = GELF_ST_BIND(symbol.st_info);
        /* Most functions are missing from the dynamic table, so there a name without a size would take
         * theirs. */
        if (name && is_code(&symbol, file->elf, name) && (symbol.st_size || type == SHT_SYMTAB))
            functions_add(functions, symbol.st_value, symbol.st_size, name, strlen(name),
                          binding == STB_WEAK    ? BINDING_WEAK
                          : binding == STB_LOCAL ? BINDING_LOCAL
                                                 : BINDING_GLOBAL);
    }
    return symbols != NULL;
}

/* An stb array of strings. */
static char **debug_paths(const struct elf_file *file, const struct build_id *id, const char *path)
{
    char **paths = NULL;
    struct build_id_text hex = build_id_text(id);
    arrput(paths, must_format(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", hex.digits, hex.digits + 2));
    GElf_Word checksum;
    const char *link = dwelf_elf_gnu_debuglink(file->elf, &checksum), *slash = strrchr(path, '/');
    if (link && slash) {
        int size = (int)(slash - path);
        arrput(paths, must_format("%.*s/%s", size, path, link));
        arrput(paths, must_format("%.*s/.debug/%s", size, path, link));
        arrput(paths, must_format(DEBUG_DIRECTORY "%.*s/%s", size, path, link));
    }
    return paths;
}

static int open_debug_file_in(int root, const struct elf_file *file, const char *path)
{
    struct build_id id = elf_file_build_id(file);
    char **paths = id.size > 1 && root >= 0 ? debug_paths(file, &id, path) : NULL;
    int found = -1;
    for (size_t i = 0; found < 0 && i < arrlenu(paths); i++) {
        struct elf_file debug;
        if (elf_file_open(&debug, files_open_located(files_locate(root, paths[i]))) == 0) {
            struct build_id other = elf_file_build_id(&debug);
            if (build_ids_are_same(&id, &other) && elf_file_has_section(&debug, SHT_SYMTAB))
                found = fcntl(debug.fd, F_DUPFD_CLOEXEC, 0);
        }
        elf_file_close(&debug);
    }
    free_strings(paths);
    return found;
}

int elf_debug_file_open(const struct elf_file *file, int root, const char *path)
{
    if (elf_file_has_section(file, SHT_SYMTAB))
        return -1;
    int own_root = open("/", O_PATH | O_CLOEXEC), found = open_debug_file_in(root, file, path);
    if (found < 0)
        found = open_debug_file_in(own_root, file, path);
    close_fd(&own_root);
    return found;
}

bool elf_functions_read_with(struct functions *functions, const struct elf_file *file, int debug_file)
{
    struct elf_file debug;
    bool has_debug = elf_file_open(&debug, debug_file) == 0;
    bool has_all =
        add_table(functions, file, SHT_SYMTAB) || (has_debug && add_table(functions, &debug, SHT_SYMTAB));
    elf_file_close(&debug);
    if (!has_all)
        add_table(functions, file, SHT_DYNSYM);
    functions_sort(functions);
    return has_all;
}

bool elf_functions_read(struct functions *functions, const struct elf_file *file, int root, const char *path)
{
    return elf_functions_read_with(functions, file, elf_debug_file_open(file, root, path));
}

struct demangling {
    char text[DEMANGLED_MAX];
    size_t size;
    jmp_buf too_long;
};

/* A short name can expand to gigabytes. This form of the demangler allocates nothing, so it can be left. */
static void take_piece(const char *piece, size_t size, void *context)
{
    struct demangling *out = context;
    if (size > sizeof(out->text) - out->size)
        longjmp(out->too_long, 1);
    memcpy(out->text + out->size, piece, size);
    out->size += size;
}

static bool demangle(const char *name, struct demangling *out)
{
    out->size = 0;
    if (setjmp(out->too_long))
        return false;
    return cplus_demangle_v3_callback(name, DMGL_NO_OPTS, take_piece, out);
}

char *demangled(const char *name)
{
    struct demangling out;
    return demangle(name, &out) ? must_strndup(out.text, out.size) : must_format("%s", name);
}
