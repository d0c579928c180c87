/* Folded stacks, and the two forms in which a profile is written. A form feed starts a base profile. */
#include "attach/views/folded.h"

#include <jansson.h>
#include <math.h>

#include "attach/views/html.h"
#include "tests/fuzz/support.h"

/* The most that one line may count. */
#define SAMPLES_MAX 9e15

void make_seeds(void)
{
    add_text_seed(
        "main;shop.Cart.add_[j];shop.Item.price_[i] 12\nmain;read_[k] 3\r\n# a comment\nmain 0.5\n");
    add_text_seed(
        "\xef\xbb\xbf[thread];a.b_[0];Lc/D;::e_[1];f.isra.0 1\n[thread];a.b_[j];</script>\xff\t2\n");
    add_text_seed(" 1 2\na;;b 3 0\n");
    add_text_seed("[main tid=1];b 10\n\f[main tid=2];b 1\n");
    add_text_seed("a;b 10\na;c 5\n\fa;b 1\na;d 7\n");
}

static bool read_side(struct profile *profile, enum side side, bool compares, const void *text, size_t size)
{
    struct error err = { 0 };
    FILE *file = memory_stream(text, size);
    int rc = folded_read(profile, side, compares, NULL, file, "input", &err);
    fclose(file);
    require(rc == 0 || strstr(err.cause, "input, line ") || (compares && strstr(err.cause, "comparison")));
    return rc == 0;
}

/* What is written can be read, and has the same samples. */
static void check_folded(const struct profile *profile)
{
    char *text;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    folded_write(profile, shlen(profile->names) % 2, file);
    fclose(file);

    double total = profile->totals[SIDE_MAIN];
    struct profile again;
    profile_init(&again);
    if (total < SAMPLES_MAX) {
        require(read_side(&again, SIDE_MAIN, false, text, size));
        require(fabs(again.totals[SIDE_MAIN] - total) <= 1e-9 * (total + 1));
    }
    profile_free(&again);
    free(text);
}

static bool read_sides(struct profile *profile, const uint8_t *data, size_t size)
{
    const uint8_t *feed = memchr(data, '\f', size);
    size_t main_size = feed ? (size_t)(feed - data) : size;
    return read_side(profile, SIDE_MAIN, feed, data, main_size) &&
           (!feed || read_side(profile, SIDE_BASE, true, feed + 1, size - main_size - 1));
}

/* The page's description is JSON, and nothing in it can end its script element. */
static void check_page(const uint8_t *input, size_t input_size)
{
    struct profile profile;
    profile_init(&profile);
    profile.keeps_samples = true;
    require(read_sides(&profile, input, input_size));

    char *page;
    size_t size;
    FILE *file = open_memstream(&page, &size);
    html_write(&profile, &(struct page_origin){ { "<title>\xff", "/" }, "" }, file);
    fclose(file);
    const char *start = strstr(page, "[{\"sides\":");
    require(start);
    json_t *data = json_loadb(start, strcspn(start, "<"), JSON_DECODE_INT_AS_REAL, NULL);
    require(json_array_size(json_object_get(json_array_get(data, 0), "names")) == shlenu(profile.names));
    json_decref(data);
    free(page);
    profile_free(&profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct profile profile;
    profile_init(&profile);
    if (read_sides(&profile, data, size)) {
        profile_sort(&profile);
        size_t visited = 1, depth = 0;
        for (uint32_t node = 0; (node = profile_next(&profile, node, &depth));)
            visited++;
        require(visited == arrlenu(profile.nodes) && depth == 0);
        check_folded(&profile);
        check_page(data, size);
    }
    profile_free(&profile);
    return 0;
}
