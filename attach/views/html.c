#include "attach/views/html.h"

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/base/embed.h"
#include "attach/base/json_text.h"
#include "attach/views/page_findings.h"
#include "attach/views/page_samples.h"
#include "attach/views/profile_comparison.h"

#define MODEL(name) EMBEDDED("attach/views/page/model/" name ".js")
#define UI(name) EMBEDDED("attach/views/page/ui/" name ".js")

EMBED_FILE(page_html, "attach/views/page/page.html");
EMBED_FILE(page_style, "attach/views/page/page.css");
/* clang-format off */
EMBED(page_script,
      MODEL("format") MODEL("kinds") MODEL("profile") MODEL("selection") MODEL("frames") MODEL("methods")
      MODEL("holders") MODEL("doubt") MODEL("comparison") MODEL("search") MODEL("matches") MODEL("bands")
      MODEL("clock") MODEL("address") MODEL("scene") MODEL("describe") MODEL("timeline") MODEL("findings")
      UI("dom") UI("state_owner") UI("tooltip") UI("graph") UI("graph_input") UI("columns") UI("table")
      UI("name_selection") UI("methods_view") UI("range_inputs") UI("strip") UI("tracks") UI("findings_panel")
      UI("threads") UI("about") UI("crumbs") UI("page") UI("controls") UI("events") UI("main"));
/* clang-format on */
extern const char page_html[], page_style[], page_script[];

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

/* Without its directory, which a page that is passed on should not tell. The caller frees it. */
static char *file_name(const char *path)
{
    size_t size = strlen(path);
    while (size > 1 && path[size - 1] == '/')
        size--;
    const char *slash = memrchr(path, '/', size), *name = slash ? slash + 1 : path;
    return must_strndup(name, size - (size_t)(name - path));
}

/* In whole milliseconds. It rounds to nanoseconds first, or 8.3 s could become 8301 ms. */
static json_t *json_range(const struct extent *extent)
{
    json_int_t from = llround(extent->from * SECOND), to = llround(extent->to * SECOND), step = MILLISECOND;
    return json_pack("[II]", from / step, (to + step - 1) / step);
}

static json_t *json_side(const struct profile *profile, enum side which, const char *path)
{
    const struct about *about = &profile->abouts[which];
    char began[TEXT_SIZE], *file = file_name(path);
    uint64_t length = about->end > about->start ? (about->end - about->start - 1) / MILLISECOND + 1 : 0;
    json_t *side = json_pack("{so so ss so ss sI sI}", "file", json_text(file), "event",
                             json_text(about->event), "unit", profile_unit_name(profile, which), "host",
                             json_text(about->host), "began", about_time_of_day(about, about->start, began),
                             "fraction", (json_int_t)((uint64_t)about->start_of_day % SECOND / MILLISECOND),
                             "length", (json_int_t)length),
           *stored = about_json(about);
    json_object_update(side, stored);
    const struct extent *extent = &profile->extents[which];
    json_object_set_new(side, "range", json_range(extent));
    json_object_set_new(side, "selected", json_real(1000 * extent->seconds));
    json_object_set_new(side, "grain", json_real(fmax(extent->grain, 1)));
    json_decref(stored);
    free(file);
    return side;
}

static json_t *json_gaps(const struct profile *profile)
{
    json_t *gaps = json_array();
    for (size_t i = 0; i < arrlenu(profile->gaps); i++) {
        uint64_t from = profile->gaps[i].start - profile->abouts[SIDE_MAIN].start;
        json_array_append_new(gaps, json_pack("[ff]", (double)from / MILLISECOND,
                                              (double)(from + profile->gaps[i].length) / MILLISECOND));
    }
    return gaps;
}

static json_t *json_pools(const struct profile *profile)
{
    json_t *pools = json_object();
    for (size_t i = 0; i < hmlenu(profile->threads); i++) {
        char *pool = thread_pool_name(profile->names[profile->threads[i].key].key);
        json_object_set_new(pools, TEXT("%u", profile->threads[i].key), json_string(pool));
        free(pool);
    }
    return pools;
}

static json_t *json_comparison(const struct profile *profile)
{
    if (profile->totals[SIDE_BASE] == 0)
        return json_null();
    json_t *comparison = profile_comparison_json(profile);
    json_object_set_new(comparison, "withoutIdle", json_boolean(profile_sets_idle_apart(profile)));
    return comparison;
}

/* page/model/profile.js describes it. */
static json_t *json_description(const struct profile *profile, const struct page_origin *origin)
{
    json_t *sides = json_array(), *names = json_array(), *sources = json_object();
    json_array_append_new(sides, json_side(profile, SIDE_MAIN, origin->paths[SIDE_MAIN]));
    if (profile->totals[SIDE_BASE] > 0)
        json_array_append_new(sides, json_side(profile, SIDE_BASE, origin->paths[SIDE_BASE]));
    for (size_t i = 0; i < shlenu(profile->names); i++)
        json_array_append_new(names, json_string(profile->names[i].key));
    for (size_t i = 0; i < arrlenu(profile->sources); i++)
        if (profile->sources[i])
            json_object_set_new(sources, TEXT("%zu", i), json_text(profile->sources[i]));
    return json_pack("{so so so so so sI so so}", "sides", sides, "selection", json_text(origin->selection),
                     "names", names, "sources", sources, "pools", json_pools(profile), "position",
                     (json_int_t)profile->event_position, "comparison", json_comparison(profile), "gaps",
                     json_gaps(profile));
}

/* A comparison shows only the events that both sides have. */
static const struct profile *next_shown(const struct profile *profile)
{
    do
        profile = profile->next_event;
    while (profile &&
           (profile->totals[SIDE_MAIN] == 0 || (profile->is_comparison && profile->totals[SIDE_BASE] == 0)));
    return profile;
}

/* Copies the template up to the mark, and returns what follows it. */
static const char *copy_to(const char *template, const char *mark, FILE *file)
{
    const char *found = strstr(template, mark);
    fwrite(template, 1, (size_t)(found - template), file);
    return found + strlen(mark);
}

static void write_timeline(const struct page_timeline *timeline, const struct about *about, FILE *file)
{
    json_t *json = page_timeline_json(timeline, about);
    size_t size = json_dumpb(json, NULL, 0, JSON_COMPACT);
    char *text = must_calloc(size, 1);
    page_bytes_write(text, json_dumpb(json, text, size, JSON_COMPACT), file);
    free(text);
    json_decref(json);
}

void html_write(const struct profile *profile, const struct page_origin *origin, FILE *file)
{
    const char *rest = copy_to(page_html, "/*STYLE*/", file);
    fputs(page_style, file);
    rest = copy_to(rest, "/*DESCRIPTION*/", file);
    json_t *descriptions = json_array();
    for (const struct profile *event = profile; event; event = next_shown(event))
        json_array_append_new(descriptions, json_description(event, origin));
    json_dump_callback(descriptions, put_json_text, file, JSON_COMPACT);
    json_decref(descriptions);
    rest = copy_to(rest, "/*SAMPLES*/", file);
    for (const struct profile *event = profile; event; event = next_shown(event)) {
        fputs(event == profile ? "" : ",", file);
        page_samples_write(event, file);
    }
    rest = copy_to(rest, "/*TIMELINE*/", file);
    write_timeline(&origin->timeline, &profile->abouts[SIDE_MAIN], file);
    rest = copy_to(rest, "/*DIAGNOSIS*/", file);
    json_t *diagnosis = page_findings_json(origin->verdicts, &profile->abouts[SIDE_MAIN]);
    json_dump_callback(diagnosis, put_json_text, file, JSON_COMPACT | JSON_ENCODE_ANY);
    json_decref(diagnosis);
    rest = copy_to(rest, "/*SCRIPT*/", file);
    fputs(page_script, file);
    fputs(rest, file);
}
