#include "tests/soak/race_checks.h"

#include <string.h>

#include "agent/shared/allocation_wire.h"
#include "agent/shared/inlining.h"
#include "tests/soak/map_check.h"
#include "tests/unit/fake_vm.h"

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static void check_name(const char *name, uint64_t start, uint64_t end)
{
    if (starts_with(name, "Interpreter") || starts_with(name, RACE_STUB))
        return;
    unsigned long id = strtoul(name + 1, NULL, 10);
    char expected[80];
    snprintf(expected, sizeof(expected), "p%lu.C%lu.m%lu", id, id, id);
    uint64_t home = fake_address(id % RACE_SLOTS);
    require(starts_with(name, expected) && start >= home && end <= home + FAKE_SIZE,
            "%.60s does not belong at %lx", name, start);
}

void check_lines(const char *text, uint64_t *end)
{
    struct map_line line = { .end = *end };
    while (*text) {
        const char *next = map_check_line(text, &line);
        require(next, "bad line after %lx: %.100s", line.end, text);
        check_name(line.name, line.start, line.end);
        text = next;
    }
    *end = line.end;
}

void check_load(const struct wire_head *record)
{
    const struct wire_load *load = (const struct wire_load *)(record + 1);
    require(record->size >= sizeof(*load) &&
                record->size == sizeof(*load) + load->names_size +
                                    load->scope_count * sizeof(struct inline_scope) +
                                    load->range_count * sizeof(struct inline_range) +
                                    wire_call_lines_size(load) + load->code_size,
            "the parts of a load do not add up to its %u bytes", record->size);
    const char *names = (const char *)(load + 1);
    require(load->names_size > 0 && names[load->names_size - 1] == '\0', "a load's names have no end");
    check_name(names, load->start, load->start + load->size);
    require(load->method_count == (load->kind == CODE_STUB ? 1 : 2), "%s has %u methods", names,
            load->method_count);
}

void check_allocation_record(const struct wire_head *record, bool described[2 * RACE_LEAVES])
{
    if (record->type == WIRE_SITE) {
        const struct wire_site *site = (const struct wire_site *)(record + 1);
        uint64_t id = site->site >> 16;
        require(id < (uint64_t)2 * RACE_LEAVES && site->line == id &&
                    strtoul((const char *)(site + 1) + 2, NULL, 10) == id,
                "site %lx has another's name", site->site);
        described[id] = true;
    } else if (record->type == WIRE_ALLOCATION) {
        const struct wire_allocation *allocation = (const struct wire_allocation *)(record + 1);
        const uint64_t *sites = (const uint64_t *)(allocation + 1);
        for (uint64_t i = 0; i < allocation->depth; i++)
            require(sites[i] >> 16 == allocation->size + i && described[sites[i] >> 16],
                    "site %lx is another sample's, or has not been described", sites[i]);
        require(memcmp(sites + allocation->depth, "[J\0racer", 9) == 0, "a sample has lost its texts");
    }
}
