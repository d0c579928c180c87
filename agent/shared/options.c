#include "agent/shared/options.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "agent/shared/allocation_wire.h"

#define SPACES " \t\r\n"
#define SECONDS_MAX ((uint64_t)366 * 24 * 3600)
#define MEMORY_CAP_MIN 65536

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool take_number(const char **text, uint64_t limit, uint64_t *value)
{
    const char *start = *text;
    for (*value = 0; is_digit(**text) && *value <= limit; ++*text)
        *value = *value * 10 + (uint64_t)(**text - '0');
    return *text > start && *value <= limit;
}

int parse_byte_size(const char *text, uint64_t *bytes)
{
    static const char units[] = "kKmMgG";
    if (!take_number(&text, (uint64_t)1 << 50, bytes))
        return -EINVAL;
    if (!*text)
        return 0;
    const char *unit = strchr(units, *text);
    if (!unit || text[1] || *bytes > (uint64_t)1 << 30)
        return -EINVAL;
    *bytes <<= 10 * (1 + (unit - units) / 2);
    return 0;
}

int parse_seconds(const char *text, int64_t *milliseconds)
{
    uint64_t value = 0;
    if (!(text[0] == '.' && is_digit(text[1])) && !take_number(&text, SECONDS_MAX, &value))
        return -EINVAL;
    value *= 1000;
    if (*text == '.') {
        for (uint64_t scale = 100; is_digit(*++text); scale /= 10) {
            value += scale * (uint64_t)(*text - '0');
            if (value == 0 && *text != '0')
                value = 1; /* 0 would mean never */
        }
    }
    *milliseconds = (int64_t)value;
    return *text ? -EINVAL : 0;
}

static int reject(char *error, const char *problem, const char *item, size_t size, const char *remedy)
{
    char shown[128];
    escape_name(shown, sizeof(shown) - 1, item, size, ESCAPE_TEXT);
    snprintf(error, OPTIONS_ERROR_MAX, "%s '%s'; %s", problem, shown, remedy);
    return -EINVAL;
}

static bool apply_flag(struct options *options, const char *name)
{
    struct style *style = &options->style;
    bool legacy = false, ignored;
    const struct {
        const char *name;
        bool *flag;
        enum unfold unfold;
        enum action action;
    } flags[] = {
        { "unfold", .unfold = UNFOLD_IN },
        { "unfoldsimple", .unfold = UNFOLD_SIMPLE },
        { "unfoldall", .unfold = UNFOLD_ALL },
        { "msig", .flag = &style->signature },
        { "sourcepos", .flag = &style->source_position },
        { "dottedclass", .flag = &style->dotted_class },
        { "cleanclass", .flag = &style->clean_class },
        { "annotate_java_frames", .flag = &style->annotate },
        { "use_semicolon_unfold_delimiter", .flag = &style->semicolon },
        { "debug_dump_unfold_entries", .flag = &ignored }, /* perf-map-agent's; it wrote to stdout */
        { "javanames", .flag = &style->java_names },
        { "legacynames", .flag = &legacy },
        { "status", .action = ACTION_STATUS },
        { "stop", .action = ACTION_STOP },
        { "history", .action = ACTION_HISTORY },
        { "borrow", .flag = &options->borrows },
        { "giveback", .action = ACTION_GIVE_BACK },
        { "withcode", .flag = &options->with_code },
        { "safebuilds", .flag = &options->safe_builds_only },
    };
    for (size_t i = 0; i < sizeof(flags) / sizeof(*flags); i++) {
        if (strcmp(flags[i].name, name) != 0)
            continue;
        if (flags[i].unfold > style->unfold)
            style->unfold = flags[i].unfold;
        if (flags[i].action != ACTION_MAP)
            options->action = flags[i].action;
        if (flags[i].flag)
            *flags[i].flag = true;
        if (legacy || style->dotted_class || style->clean_class)
            style->java_names = false;
        return true;
    }
    return false;
}

static int reject_unknown(char *error, const char *item)
{
    return reject(error, "unknown agent option", item, strlen(item),
                  "use unfold, unfoldsimple, unfoldall, msig, dottedclass, cleanclass, sourcepos, "
                  "annotate_java_frames, use_semicolon_unfold_delimiter, javanames, legacynames, "
                  "interval=SECONDS, file=PATH or maxmem=SIZE");
}

static bool copy_path(char *out, size_t room, const char *path)
{
    return *path && snprintf(out, room, "%s", path) < (int)room;
}

static bool has_valid_percents(const char *pattern)
{
    for (const char *at = pattern; (at = strchr(at, '%')); at += 2)
        if (at[1] != 'p' && at[1] != '%')
            return false;
    return true;
}

static bool parse_sampling_interval(const char *text, uint64_t *bytes)
{
    return parse_byte_size(text, bytes) == 0 && *bytes >= INTERVAL_MIN && *bytes <= INTERVAL_MAX;
}

static int apply_setting(struct options *options, const char *name, const char *value, char *error)
{
    const char *remedy = NULL;
    if (strcmp(name, "interval") == 0) {
        if (parse_seconds(value, &options->interval_ms) < 0)
            remedy = "give seconds, such as interval=1 or interval=0.5";
    } else if (strcmp(name, "maxmem") == 0) {
        if (parse_byte_size(value, &options->memory_cap) < 0 || options->memory_cap < MEMORY_CAP_MIN)
            remedy = "give a size of at least 64k, such as maxmem=64m";
    } else if (strcmp(name, "file") == 0) {
        if (!has_valid_percents(value) || !copy_path(options->file, sizeof(options->file), value))
            remedy = "give file= a path of under 1024 bytes, with %p for the pid and %% for a percent sign";
    } else if (strcmp(name, "allocations") == 0) {
        options->action = ACTION_ALLOCATIONS;
        if (!parse_sampling_interval(value, &options->allocation_interval))
            remedy = "give a size from 1k to 1g, such as allocations=512k";
    } else if (strcmp(name, "live") == 0) {
        options->action = ACTION_ALLOCATIONS;
        options->live_interval = LIVE_INTERVAL_ADAPTS;
        if (strcmp(value, "auto") != 0 && !parse_sampling_interval(value, &options->live_interval))
            remedy = "give auto, or a size from 1k to 1g, such as live=512k";
    } else if (strcmp(name, "nativemem") == 0) {
        options->action = ACTION_NATIVE_MEMORY;
        if (!parse_sampling_interval(value, &options->allocation_interval))
            remedy = "give a size from 1k to 1g, such as nativemem=256k";
    } else if (strcmp(name, "reply") == 0) {
        if (!copy_path(options->reply, sizeof(options->reply), value))
            remedy = "give reply= the path of a socket, of under 108 bytes";
    } else {
        return reject_unknown(error, name);
    }
    return remedy ? reject(error, "bad value in agent option", value, strlen(value), remedy) : 0;
}

static char *trim(char *text)
{
    text += strspn(text, SPACES);
    for (size_t size = strlen(text); size > 0 && strchr(SPACES, text[size - 1]); size--)
        text[size - 1] = '\0';
    return text;
}

static int apply_item(struct options *options, char *item, char *error)
{
    char *value = strchr(item, '=');
    if (value) {
        *value++ = '\0';
        return apply_setting(options, trim(item), trim(value), error);
    }
    /* perf-map-agent searched the list for substrings, so its users also separate flags by spaces. */
    char *rest;
    for (char *word = strtok_r(item, SPACES, &rest); word; word = strtok_r(NULL, SPACES, &rest))
        if (!apply_flag(options, word))
            return reject_unknown(error, word);
    return 0;
}

int options_parse(const char *text, struct options *options, char *error)
{
    *options = (struct options){ .interval_ms = -1, .file = DEFAULT_MAP_PATH };
    while (text && *text) {
        char item[2 * OPTIONS_PATH_MAX];
        size_t size = strcspn(text, ",");
        if (size >= sizeof(item))
            return reject(error, "agent option too long:", text, size, "keep each under 1024 bytes");
        *(char *)mempcpy(item, text, size) = '\0';
        int rc = apply_item(options, item, error);
        if (rc < 0)
            return rc;
        text += size + (text[size] == ',');
    }
    return 0;
}

void options_expand_path(const char *pattern, int pid, char *out)
{
    _Static_assert(OPTIONS_PATH_MAX / 2 * 7 < PATH_MAX, "a pid has seven digits at most");
    for (; *pattern; pattern++) {
        if (*pattern == '%' && *++pattern == 'p')
            out += snprintf(out, 8, "%d", pid);
        else
            *out++ = *pattern;
    }
    *out = '\0';
}
