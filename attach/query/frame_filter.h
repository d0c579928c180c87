/* Chooses stacks by the names of their frames, for --with and --without. */
#pragma once

#include <regex.h>
#include <stdbool.h>
#include <stdint.h>

#define FRAME_PATTERNS_MAX 32

/* A set of patterns has a bit for each, by its index. */
struct frame_filter {
    regex_t patterns[FRAME_PATTERNS_MAX];
    unsigned count;
    uint32_t required; /* a stack must match each of these, and none of the others */
    struct {
        char *key;
        uint32_t value;
    } * known; /* a pattern is slow, so it sees each name only once */
};

/* The patterns that match a part of name. */
uint32_t frame_filter_match(struct frame_filter *filter, const char *name);

/* matched is the union for all frames of the stack. */
static inline bool frame_filter_accepts(const struct frame_filter *filter, uint32_t matched)
{
    return matched == filter->required;
}

/* Accepts NULL. */
void frame_filter_free(struct frame_filter *filter);
