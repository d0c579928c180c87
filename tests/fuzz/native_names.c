/* The two sources of native names that are text or records: kallsyms, and a recording's stored names. */
#include "attach/os/symbols/elf_functions.h"
#include "attach/os/symbols/kernel.h"
#include "attach/store/stored_names.h"
#include "tests/fuzz/support.h"

void make_seeds(void)
{
    add_text_seed("ffffffff81000000 T _text\nffffffff81000040 t _ZN6Thread8call_runEv\nffffffffc0000000 t "
                  "poll\t[net]\n");
    add_file_seeds("tests/recordings/*/perf.data.java/native.names");
}

static void read_as_kallsyms(const uint8_t *data, size_t size)
{
    struct functions functions = { 0 };
    FILE *symbols = memory_stream(data, size);
    kernel_functions_read(&functions, symbols);
    for (size_t i = 0; i < arrlenu(functions.each); i++) {
        uint64_t start, end, address = functions.each[i].start;
        const char *name = functions_find(&functions, address, &start, &end);
        require(name && start == address && end > address);
        free(demangled(name));
    }
    functions_free(&functions);
    fclose(symbols);
}

static void read_as_stored_names(const uint8_t *data, size_t size)
{
    char *bytes = copy_bytes(data, size);
    mend_checksums(bytes, size);
    struct stored_names names;
    struct error err;
    stored_names_parse(&names, bytes, size, "input", &err);
    stored_names_rewind(&names);
    for (size_t i = 0; i < arrlenu(names.names); i++) {
        stored_names_advance(&names, names.names[i].time);
        const struct stored_name *found = stored_names_find(&names, names.names[i].pid, names.names[i].start);
        require(!found || (lies_within(found->name, strlen(found->name) + 1, bytes, size) &&
                           lies_within(found->file, strlen(found->file) + 1, bytes, size)));
    }
    stored_names_free(&names);
    free(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_as_kallsyms(data, size);
    read_as_stored_names(data, size);
    return 0;
}
