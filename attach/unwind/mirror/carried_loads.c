#include "attach/unwind/mirror/carried_loads.h"

#include "attach/base/collections.h"

struct carried_load {
    uint64_t key; /* the address of the code */
    uint64_t method;
    uint32_t compile_id;
    char *draft;
};

/* A reading that was torn lacks the inlined calls, or some of their names. */
static bool is_complete(const struct wire_load *load)
{
    return load->flags & LOAD_HAS_CALL_LINES &&
           !memmem(load_names(load), load->names_size, UNKNOWN_METHOD, sizeof(UNKNOWN_METHOD));
}

void carried_loads_add(struct carried_loads *loads, const struct blob *blob, const struct wire_head *record)
{
    if (!is_complete(load_of(record)) || hmgeti(loads->by_code, blob->code) >= 0)
        return;
    struct carried_load load = { blob->code, blob->method, blob->compile_id };
    append_bytes(&load.draft, record, wire_record_size(record->size));
    hmputs(loads->by_code, load);
}

char *carried_loads_take(struct carried_loads *loads, const struct blob *blob)
{
    struct carried_load *load = hmgetp_null(loads->by_code, blob->code);
    if (!load || load->compile_id != blob->compile_id || load->method != blob->method)
        return NULL;
    char *draft = load->draft;
    load->draft = NULL;
    return draft;
}

void carried_loads_free(struct carried_loads *loads)
{
    for (size_t i = 0; i < hmlenu(loads->by_code); i++)
        arrfree(loads->by_code[i].draft);
    hmfree(loads->by_code);
}
