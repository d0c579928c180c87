/* Gives an address of its own to each frame that has no code: an interpreted method, a marker, a class. */
#pragma once

#include "attach/hotspot/code/load_draft.h"

/* Set sink, or not, and leave the rest zero. */
struct invented_names {
    struct load_sink sink; /* takes a load for each new address */
    struct {
        char *key;
        uint64_t value;
    } * addresses;
};

/* The invented address with this name. */
uint64_t invented_address(struct invented_names *names, const char *name, enum code_kind kind);

/* Likewise for a line of a Java method; line is 0 if it is unknown. The lines before it have the addresses
 * before. */
uint64_t invented_line(struct invented_names *names, struct load_method method, uint16_t line,
                       enum code_kind kind);

/* The name of an address that invented_address gave. It lasts until names is cleared. */
const char *invented_name(const struct invented_names *names, uint64_t address);

/* Forgets all addresses, and frees their memory. */
void invented_names_clear(struct invented_names *names);
