#include "attach/views/page_samples.h"

#include <endian.h>
#include <zlib.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"

static void put_number(uint8_t **bytes, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        arrput(*bytes, (uint8_t)(number | 0x80));
    arrput(*bytes, (uint8_t)number);
}

static void put_weight(uint8_t **bytes, double weight)
{
    if (weight <= UINT32_MAX && weight == (double)(uint32_t)weight) {
        put_number(bytes, 2 * (uint64_t)weight);
        return;
    }
    uint64_t bits;
    memcpy(&bits, &weight, sizeof(bits));
    bits = htole64(bits);
    put_number(bytes, 1);
    memcpy(arraddnptr(*bytes, sizeof(bits)), &bits, sizeof(bits));
}

/* Gives each node that has both samples and children a child for those samples, so that the page can tell
 * them from the rest by their node alone. Returns the nodes as an stb array, and sets for each node where its
 * samples end. */
static struct profile_node *with_ends(const struct profile *profile, uint32_t *ends)
{
    struct profile_node *nodes = NULL;
    size_t count = arrlenu(profile->nodes);
    memcpy(arraddnptr(nodes, count), profile->nodes, count * sizeof(*nodes));
    for (size_t i = 0; i < arrlenu(profile->samples); i++) {
        uint32_t node = profile->samples[i].node;
        if (ends[node])
            continue;
        ends[node] = nodes[node].first_child ? (uint32_t)arrlenu(nodes) : node;
        if (ends[node] != node)
            arrput(nodes, ((struct profile_node){ { .kind = KIND_END }, node }));
    }
    return nodes;
}

/* The place of each node in pre-order. The caller frees it. */
static uint32_t *find_places(const struct profile_node *nodes)
{
    size_t count = arrlenu(nodes);
    uint32_t *below = must_calloc(count, sizeof(*below)), *places = must_calloc(count, sizeof(*places)),
             *dealt = must_calloc(count, sizeof(*dealt));
    for (size_t node = count; node-- > 1;)
        below[nodes[node].parent] += below[node] + 1;
    for (size_t node = 1; node < count; node++) {
        uint32_t parent = nodes[node].parent;
        places[node] = places[parent] + 1 + dealt[parent];
        dealt[parent] += below[node] + 1;
    }
    free(below);
    free(dealt);
    return places;
}

/* Adds the frame to the stb array if it is new. */
static uint32_t site_for(struct profile_frame **sites, struct index_table *index, struct profile_frame frame)
{
    uint64_t bits = profile_frame_bits(frame);
    struct index_search search = index_search(index, index_hash(bits, 0));
    while (index_search_next(&search))
        if (profile_frame_bits((*sites)[search.index]) == bits)
            return search.index;
    index_table_add(index, search.hash, (uint32_t)arrlenu(*sites));
    arrput(*sites, frame);
    return (uint32_t)arrlenu(*sites) - 1;
}

/* Returns for each node its site, or its group. The caller frees it. */
static uint32_t *put_sites(uint8_t **bytes, const struct profile_node *nodes)
{
    struct profile_frame *sites = NULL;
    struct index_table index = { 0 };
    uint32_t *site_of = must_calloc(arrlenu(nodes), sizeof(*site_of));
    for (size_t i = 1; i < arrlenu(nodes); i++)
        site_of[i] = nodes[i].parent ? site_for(&sites, &index, nodes[i].frame) : nodes[i].frame.name;
    put_number(bytes, arrlenu(sites));
    for (size_t i = 0; i < arrlenu(sites); i++) {
        put_number(bytes, sites[i].name);
        put_number(bytes, sites[i].kind);
        put_number(bytes, sites[i].line);
    }
    arrfree(sites);
    index_table_free(&index);
    return site_of;
}

static void put_nodes(uint8_t **bytes, const struct profile_node *nodes, const uint32_t *places)
{
    size_t count = arrlenu(nodes);
    uint32_t *site_of = put_sites(bytes, nodes), *order = must_calloc(count, sizeof(*order));
    for (uint32_t node = 0; node < count; node++)
        order[places[node]] = node;
    put_number(bytes, count);
    for (size_t i = 1; i < count; i++) {
        size_t climb = 0;
        for (uint32_t node = order[i - 1]; node != nodes[order[i]].parent; node = nodes[node].parent)
            climb++;
        put_number(bytes, climb);
    }
    for (size_t i = 1; i < count; i++)
        put_number(bytes, site_of[order[i]]);
    free(site_of);
    free(order);
}

static void put_samples(uint8_t **bytes, const struct kept_sample *samples, const uint32_t *places,
                        uint64_t start)
{
    size_t count = arrlenu(samples);
    put_number(bytes, count);
    for (size_t i = 0; i < count; i++)
        put_number(bytes, places[samples[i].node]);
    for (size_t i = 0; i < count; i++)
        put_weight(bytes, samples[i].weight);
    uint64_t before = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t time = samples[i].time > start ? (samples[i].time - start) / MILLISECOND : 0;
        put_number(bytes, time >= before ? 2 * (time - before) : 2 * (before - time) - 1);
        before = time;
    }
    for (size_t i = 0; i < count; i++)
        put_number(bytes, samples[i].length);
}

static void write_base64(const uint8_t *bytes, size_t size, FILE *file)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        uint32_t bits = 0;
        for (size_t i = 0; i < 3; i++)
            bits = bits << 8 | (at + i < size ? bytes[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            putc_unlocked(at + i <= size ? digits[bits >> (18 - 6 * i) & 63] : '=', file);
    }
}

void page_bytes_write(const void *bytes, size_t size, FILE *file)
{
    uLongf packed_size = compressBound(size);
    uint8_t *packed = must_calloc(packed_size, 1);
    /* With that much room it fails only for lack of memory, which ends the tool anywhere. */
    if (compress2(packed, &packed_size, bytes, size, Z_BEST_SPEED) != Z_OK)
        abort();
    write_base64(packed, packed_size, file);
    free(packed);
}

void page_samples_write(const struct profile *profile, FILE *file)
{
    uint8_t *bytes = NULL;
    uint32_t *ends = must_calloc(arrlenu(profile->nodes), sizeof(*ends));
    struct profile_node *nodes = with_ends(profile, ends);
    uint32_t *places = find_places(nodes);
    put_nodes(&bytes, nodes, places);
    for (size_t node = 0; node < arrlenu(profile->nodes); node++)
        ends[node] = places[ends[node]];
    put_samples(&bytes, profile->samples, ends, profile->abouts[SIDE_MAIN].start);
    arrfree(nodes);
    free(places);
    free(ends);
    page_bytes_write(bytes, arrlenu(bytes), file);
    arrfree(bytes);
}
