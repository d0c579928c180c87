#include "agent/shared/map_writer.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "agent/shared/atomic_file.h"

/* Small enough to stay in the processor's cache until the kernel copies it, and to keep the lock brief. Each
 * aligned part but the last has exactly this size, so that the kernel can keep it in one large page. */
#define FLUSH_SIZE ((size_t)128 * 1024)
#define PREFETCH_DISTANCE 2048
#define LINE_ROOM (INLINE_CHAIN_MAX + 2 * FRAME_NAME_MAX + 64)
_Static_assert(LINE_ROOM > STUB_NAME_MAX + 40, "any line fits behind a buffer that is not yet due");

struct writer {
    const struct style *style;
    uint64_t address; /* all below it is written */
    char *at;

    /* The last chain of inlined frames, from which the next line takes what they share. */
    int depth;
    uint16_t path[INLINE_DEPTH_MAX];
    uint32_t path_ends[INLINE_DEPTH_MAX];
    char chain[INLINE_CHAIN_MAX + FRAME_NAME_MAX + 8];

    char buffer[FLUSH_SIZE + LINE_ROOM];
};

/* Writes eight digits at once: it spreads the nibbles over the bytes of a word, and makes a character of
 * each. */
static void put_eight_digits(char *out, uint32_t value)
{
    const uint64_t ones = 0x0101010101010101;
    uint64_t word = (value | (uint64_t)value << 16) & 0x0000ffff0000ffff;
    word = (word | word << 8) & 0x00ff00ff00ff00ff;
    word = (word | word << 4) & 15 * ones;
    uint64_t letters = (word + 6 * ones) >> 4 & ones;
    word = htobe64(word + '0' * ones + ('a' - '0' - 10) * letters);
    memcpy(out, &word, sizeof(word));
}

/* Uses up to 17 bytes at out, whatever the number's length. */
static inline char *put_hex(char *out, uint64_t value)
{
    int digits = (67 - __builtin_clzll(value | 1)) / 4;
    value <<= 64 - 4 * digits;
    put_eight_digits(out, (uint32_t)(value >> 32));
    if (digits > 8)
        put_eight_digits(out + 8, (uint32_t)value);
    out[digits] = ' ';
    return out + digits + 1;
}

static char *put_annotated(const struct style *style, const struct symbol *symbol, bool inlined, char *out)
{
    out = style_frame(style, symbol, out);
    return style->annotate && symbol->owner ? mempcpy(out, inlined ? "_[i]" : "_[j]", 4) : out;
}

static char *put_separator(const struct style *style, char *out)
{
    return style->semicolon ? mempcpy(out, ";", 1) : mempcpy(out, "->", 2);
}

static const struct symbol *method_of(const struct body *body, uint16_t scope)
{
    return body->methods[body_scopes(body)[scope].method];
}

static char *put_chain(struct writer *writer, const struct body *body, uint16_t leaf, char *out)
{
    const struct style *style = writer->style;
    uint16_t reversed[INLINE_DEPTH_MAX];
    int depth = 0;
    for (uint16_t scope = leaf; scope != 0; scope = body_scopes(body)[scope].parent)
        reversed[depth++] = scope;
    reversed[depth++] = 0;

    size_t size = 0;
    for (int level = 0; level < depth; level++) {
        uint16_t scope = reversed[depth - 1 - level];
        if (level >= writer->depth || writer->path[level] != scope) {
            char *end = level ? put_separator(style, writer->chain + size) : writer->chain;
            end = put_annotated(style, method_of(body, scope), level > 0, end);
            writer->path[level] = scope;
            writer->path_ends[level] = (uint32_t)(end - writer->chain);
            writer->depth = level + 1;
        }
        if (writer->path_ends[level] > INLINE_CHAIN_MAX) {
            out = put_separator(style, mempcpy(out, writer->chain, size));
            out = put_separator(style, stpcpy(out, ELLIPSIS));
            return put_annotated(style, method_of(body, leaf), true, out);
        }
        size = writer->path_ends[level];
    }
    return mempcpy(out, writer->chain, size);
}

static char *put_scope(struct writer *writer, const struct body *body, uint16_t scope, char *out)
{
    const struct style *style = writer->style;
    const struct symbol *leaf = method_of(body, scope);
    if (style->unfold == UNFOLD_ALL)
        return put_chain(writer, body, scope, out);
    if (leaf == body->methods[0])
        return put_annotated(style, leaf, false, out);
    out = style_frame(style, leaf, out);
    return style->unfold == UNFOLD_IN ? style_frame(style, body->methods[0], stpcpy(out, " in ")) : out;
}

static char *begin_line(struct writer *writer, uint64_t end)
{
    char *name = put_hex(put_hex(writer->at, writer->address), end - writer->address);
    writer->address = end;
    return name;
}

static void end_line(struct writer *writer, const char *name, char *end)
{
    /* perf drops names of under three bytes. */
    while (end - name < 3)
        *end++ = ' ';
    *end++ = '\n';
    writer->at = end;
}

static bool is_due(const struct writer *writer)
{
    return (size_t)(writer->at - writer->buffer) >= FLUSH_SIZE;
}

static uint16_t scope_of_range(const struct body *body, uint32_t range)
{
    return range < body->range_count ? body_ranges(body)[range].scope : 0;
}

static void put_inlined_span(struct writer *writer, const struct span *span)
{
    const struct body *body = span_body(span);
    const struct inline_range *ranges = body_ranges(body);
    bool leaf_only = writer->style->unfold != UNFOLD_ALL;
    writer->depth = 0;
    uint32_t i = inline_range_at(ranges, body->range_count, writer->address - body->start);
    for (; writer->address < span_end(span) && !is_due(writer); i++) {
        uint16_t scope = scope_of_range(body, i);
        while (leaf_only && i < body->range_count &&
               method_of(body, scope_of_range(body, i + 1)) == method_of(body, scope))
            i++;
        uint64_t end = i < body->range_count ? body->start + ranges[i].end : UINT64_MAX;
        char *name = begin_line(writer, end < span_end(span) ? end : span_end(span));
        end_line(writer, name, put_scope(writer, body, scope, name));
    }
}

static void fill(struct writer *writer, struct symtab *tab)
{
    for (struct span *span = spans_from(&tab->spans, writer->address); span && !is_due(writer);
         span = span_next(span)) {
        /* A dump is mostly cache misses. Spans and their names were allocated in about this order. */
        __builtin_prefetch((const void *)((uintptr_t)span + PREFETCH_DISTANCE));
        __builtin_prefetch((const void *)((uintptr_t)span->value + PREFETCH_DISTANCE));
        if (writer->address < span->start)
            writer->address = span->start;
        if (span_body(span) && writer->style->unfold != UNFOLD_NONE) {
            put_inlined_span(writer, span);
        } else {
            char *name = begin_line(writer, span_end(span));
            end_line(writer, name, put_annotated(writer->style, span_root(span), false, name));
        }
    }
}

int map_write(struct symtab *tab, pthread_mutex_t *lock, const struct style *style, enum map_parts parts,
              map_sink *sink, void *context)
{
    struct writer *writer = malloc(sizeof(*writer));
    if (!writer)
        return -ENOMEM;
    writer->style = style;
    writer->address = 0;
    writer->at = writer->buffer;

    int rc = 0;
    for (bool has_more = true; rc == 0 && has_more;) {
        if (lock)
            pthread_mutex_lock(lock);
        fill(writer, tab);
        if (lock)
            pthread_mutex_unlock(lock);
        has_more = is_due(writer);
        size_t size =
            has_more && parts == MAP_ALIGNED_PARTS ? FLUSH_SIZE : (size_t)(writer->at - writer->buffer);
        if (size > 0)
            rc = sink(context, writer->buffer, size);
        writer->at -= size;
        memmove(writer->buffer, writer->buffer + size, (size_t)(writer->at - writer->buffer));
    }
    free(writer);
    return rc;
}

int map_sink_fd(void *context, const char *bytes, size_t size)
{
    return write_all(*(int *)context, bytes, size);
}
