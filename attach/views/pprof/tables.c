#include "attach/views/pprof/tables.h"

#include "agent/shared/java_name.h"
#include "attach/base/collections.h"

/* Pyroscope refuses a profile with a longer one. */
#define LABEL_VALUE_MAX 2048

const char *pprof_tables_text(struct pprof_tables *tables, const char *text, bool is_label)
{
    char escaped[JAVA_NAME_MAX + 1];
    escape_name(escaped, is_label ? LABEL_VALUE_MAX : JAVA_NAME_MAX, text, strlen(text), ESCAPE_TEXT);
    if (!tables->texts)
        sh_new_arena(tables->texts);
    ptrdiff_t index = shgeti(tables->texts, escaped);
    if (index < 0)
        index = shputi(tables->texts, escaped, true);
    return tables->texts[index].key;
}

static uint64_t extend(struct pprof_sequence **sequences, uint64_t before, uint64_t item)
{
    struct pprof_sequence longer = { { before, item } };
    ptrdiff_t index = hmgeti(*sequences, longer.key);
    if (index < 0)
        hmputs(*sequences, longer);
    return index < 0 ? hmlenu(*sequences) : (uint64_t)index + 1;
}

uint64_t pprof_tables_location(struct pprof_tables *tables, uint64_t outer,
                               struct pprof_function_key function, uint32_t line)
{
    ptrdiff_t index = hmgeti(tables->functions, function);
    if (index < 0)
        hmputs(tables->functions, (struct pprof_function){ function });
    uint64_t id = index < 0 ? hmlenu(tables->functions) : (uint64_t)index + 1;
    return extend(&tables->locations, outer, id << 32 | line);
}

uint64_t pprof_tables_chain(struct pprof_tables *tables, uint64_t chain, uint64_t location)
{
    return extend(&tables->chains, chain, location);
}

void pprof_tables_free(struct pprof_tables *tables)
{
    shfree(tables->texts);
    hmfree(tables->functions);
    hmfree(tables->locations);
    hmfree(tables->chains);
    arrfree(tables->comments);
}

void pprof_samples_add(struct pprof_sample **samples, struct pprof_sample part)
{
    if (hmgeti(*samples, part.key) < 0)
        hmputs(*samples, (struct pprof_sample){ part.key });
    struct pprof_sample *sum = hmgetp(*samples, part.key);
    sum->weight += part.weight;
    sum->time += part.time;
}
