#include "attach/views/html.h"

#include <jansson.h>

#include "attach/base/collections.h"
#include "attach/base/embed.h"

EMBED_FILE(page_html, "attach/views/page/page.html");
EMBED_FILE(page_style, "attach/views/page/page.css");
EMBED_FILE(page_tree, "attach/views/page/tree.js");
EMBED_FILE(page_graph, "attach/views/page/graph.js");
EMBED_FILE(page_table, "attach/views/page/table.js");
EMBED_FILE(page_main, "attach/views/page/main.js");
extern const char page_html[], page_style[], page_tree[], page_graph[], page_table[], page_main[];

/* JSON has "<" only inside strings, where an escape keeps a name from ending the script element. */
static int put_json_text(const char *text, size_t size, void *file)
{
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '<')
            fputs("\\u003c", file);
        else
            putc_unlocked(text[i], file);
    }
    return 0;
}

static void put_string(const char *text, FILE *file)
{
    json_t *string = json_string(text);
    json_dump_callback(string, put_json_text, file, JSON_ENCODE_ANY);
    json_decref(string);
}

static void put_number(double number, FILE *file)
{
    if (number <= UINT32_MAX && number == (double)(uint32_t)number)
        fprintf(file, ",%u", (uint32_t)number);
    else
        fprintf(file, ",%.16g", number);
}

/* tree.js describes the layout. */
static void put_node(const struct profile *profile, const struct profile_node *node, size_t climb, FILE *file)
{
    unsigned kinds = 0;
    for (unsigned kind = 0; kind < FRAME_KIND_COUNT; kind++)
        kinds |= (unsigned)(node->kinds[kind] > 0) << kind;
    fprintf(file, ",%zu,%u,%u", climb, node->name, kinds);
    put_number(node->self[SIDE_MAIN], file);
    if (profile->totals[SIDE_BASE] > 0)
        put_number(node->self[SIDE_BASE], file);
    for (unsigned kind = 0; (kinds & (kinds - 1)) && kind < FRAME_KIND_COUNT; kind++)
        if (kinds >> kind & 1)
            put_number(node->kinds[kind], file);
}

static void put_data(const struct profile *profile, const char *title, FILE *file)
{
    fputs("{\"title\":", file);
    put_string(title, file);
    fputs(",\"event\":", file);
    put_string(profile->events[SIDE_MAIN] ? profile->events[SIDE_MAIN] : "", file);
    fprintf(file, ",\"unit\":\"%s\"", count_unit_name(profile->units[SIDE_MAIN]));
    fprintf(file, ",\"differential\":%s,\"names\":[", profile->totals[SIDE_BASE] > 0 ? "true" : "false");
    for (size_t i = 0; i < shlenu(profile->names); i++) {
        fputs(i ? ",\n" : "\n", file);
        put_string(profile->names[i].key, file);
    }
    fprintf(file, "],\n\"frameless\":[%.16g,%.16g],\"nodes\":[%zu", profile->nodes[0].self[SIDE_MAIN],
            profile->nodes[0].self[SIDE_BASE], arrlenu(profile->nodes));
    size_t depth = 0, before = 0;
    for (uint32_t node = 0; (node = profile_next(profile, node, &depth)); before = depth)
        put_node(profile, &profile->nodes[node], before + 1 - depth, file);
    fputs("],\n\"waiting\":[0,0", file);
    for (uint32_t node = 0, number = 1; (node = profile_next(profile, node, &depth)); number++)
        if (profile->nodes[node].waiting > 0)
            fprintf(file, ",%u,%.16g", number, profile->nodes[node].waiting);
    fputs("]}", file);
}

/* Copies the template up to the mark, and returns what follows it. */
static const char *copy_to(const char *template, const char *mark, FILE *file)
{
    const char *found = strstr(template, mark);
    fwrite(template, 1, (size_t)(found - template), file);
    return found + strlen(mark);
}

void html_write(const struct profile *profile, const char *title, FILE *file)
{
    const char *rest = copy_to(page_html, "/*STYLE*/", file);
    fputs(page_style, file);
    rest = copy_to(rest, "/*DATA*/", file);
    put_data(profile, title, file);
    rest = copy_to(rest, "/*SCRIPT*/", file);
    fprintf(file, "%s%s%s%s%s", page_tree, page_graph, page_table, page_main, rest);
}
