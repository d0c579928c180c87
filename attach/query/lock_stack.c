#include "attach/query/lock_stack.h"

#include "attach/base/collections.h"

/* Generated code without a name may be a method's, and a marker at the root stands for Java frames too. */
static bool may_be_java(const struct site *site)
{
    const struct wire_load *load = site->code ? site->code->load : NULL;
    if (load && load->kind == CODE_MARKER)
        return strcmp(load_names(load), UNKNOWN_NATIVE_FRAMES) != 0;
    return load ? load->kind == CODE_COMPILED || load->kind == CODE_INTERPRETED : site->is_generated;
}

static void remove_entries(struct perf_event_header *record, uint64_t *chain, uint64_t *gap,
                           const uint64_t *rest)
{
    memmove(gap, rest, (size_t)((char *)record + record->size - (const char *)rest));
    chain[-1] -= (uint64_t)(rest - gap);
    record->size = (uint16_t)(record->size - (size_t)(rest - gap) * sizeof(*gap));
}

void lock_stack_trim(const struct sample *sample, const struct perf_sample *fields)
{
    const struct site *sites = sample->sites;
    struct perf_event_header *record = sample->record;
    size_t count = arrlenu(sites);
    if (count < 2)
        return;
    bool has_class = sites->code && sites->code->load->kind == CODE_CLASS;
    size_t java = has_class;
    while (java < count && !may_be_java(&sites[java]))
        java++;
    if (has_class && java > 1) {
        remove_entries(record, fields->chain, sites[1].address, sites[java - 1].address + 1);
    } else if (!has_class && java > 0 && java < count && fields->ip) {
        /* The Java frame becomes the leaf, in place of one that may have been the kernel's. */
        *fields->ip = *sites[java].address;
        *fields->chain = (uint64_t)PERF_CONTEXT_USER;
        record->misc = (uint16_t)((record->misc & ~PERF_RECORD_MISC_CPUMODE_MASK) | PERF_RECORD_MISC_USER);
        remove_entries(record, fields->chain, fields->chain + 1, sites[java].address);
    }
}
