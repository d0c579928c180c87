/* Map files, and the text that `symbolize` copies. A form feed ends the map and starts the text. */
#include "attach/maps/map_parser.h"

#include "attach/maps/symbolizer.h"
#include "tests/fuzz/support.h"

void make_seeds(void)
{
    add_text_seed("7f0000001000 100 shop.Cart.add\n0x7f0000001080\t0x20\tinner \xff\x1b\r\n10 0 empty\n"
                  "\fat 0x7f0000001010, 7f0000001090 and x7f0000001010 0X7F00000010FF");
    add_text_seed("\xef\xbb\xbf"
                  "0 10 first\nffffffffffffff00 ff last\n\f0x0 00000001 0xffffffffffffff01\n");
}

static bool read_map(struct symtab *tab, const void *text, size_t size)
{
    struct error err = { 0 };
    struct map_losses losses;
    FILE *file = memory_stream(text, size);
    int rc = map_parse(tab, file, "input", false, &losses, &err);
    fclose(file);
    require(rc == 0 || strstr(err.cause, "input, line "));
    return rc == 0;
}

static void check_round_trip(struct symtab *tab)
{
    struct symtab again;
    symtab_init(&again, SIZE_MAX);
    char *first = checked_map(tab, &(struct style){ 0 });
    require(read_map(&again, first, strlen(first)));
    char *second = checked_map(&again, &(struct style){ 0 });
    require(strcmp(first, second) == 0);
    free(first);
    free(second);
    symtab_clear(&again);
}

/* Returns an stb array, which ends in a NUL. */
static char *symbolize(struct symtab *tab, const char *text, size_t size, size_t piece)
{
    char *out = NULL;
    struct symbolizer symbolizer = { tab, collect_text, &out };
    for (size_t at = 0; at < size; at += piece)
        require(symbolizer_feed(&symbolizer, text + at, piece < size - at ? piece : size - at) == 0);
    require(symbolizer_finish(&symbolizer) == 0);
    append_bytes(&out, "", 1);
    return out;
}

/* No byte is lost, and it does not matter where the text is cut. */
static void check_symbolizer(struct symtab *tab, const char *text, size_t size)
{
    char *whole = symbolize(tab, text, size, size), *cut = symbolize(tab, text, size, 1 + size % 7);
    require(arrlenu(whole) == arrlenu(cut) && memcmp(whole, cut, arrlenu(cut)) == 0);
    size_t found = 0;
    for (size_t at = 0; at + 1 < arrlenu(whole) && found < size; at++)
        found += whole[at] == text[found];
    require(found == size);
    arrfree(whole);
    arrfree(cut);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *feed = memchr(data, '\f', size);
    size_t map_size = feed ? (size_t)(feed - (const char *)data) : size;
    struct symtab tab;
    symtab_init(&tab, SIZE_MAX);
    if (read_map(&tab, data, map_size))
        check_round_trip(&tab);
    if (feed)
        check_symbolizer(&tab, feed + 1, size - map_size - 1);
    symtab_clear(&tab);
    require(tab.budget.used == 0);
    return 0;
}
