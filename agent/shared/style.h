/* How a frame is spelled in a map. */
#pragma once

#include "agent/shared/escape.h"
#include "agent/shared/names.h"

enum unfold {
    UNFOLD_NONE,
    UNFOLD_IN,     /* CALLEE in ROOT */
    UNFOLD_SIMPLE, /* CALLEE */
    UNFOLD_ALL,    /* ROOT->...->LEAF */
};

struct style {
    enum unfold unfold;
    bool java_names; /* java.lang.String.hashCode, not Ljava/lang/String;::hashCode */
    bool dotted_class, clean_class;
    bool signature, source_position;
    bool annotate;  /* _[j] and _[i] */
    bool semicolon; /* between frames, for -> */
};

/* The longest name of a stub, or of a line from another tool's map. */
#define STUB_NAME_MAX 131072

/* The most that style_frame writes for a method: four parts, which escaping " in " can double. */
#define FRAME_NAME_MAX (8 * NAME_PART_MAX + 64)

/* Writes the name without a NUL or an annotation, and returns its end. */
char *style_frame(const struct style *style, const struct symbol *symbol, char *out);

static inline bool style_needs_details(const struct style *style)
{
    return style->signature || style->source_position;
}
