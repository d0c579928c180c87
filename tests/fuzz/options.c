/* The agent's options, and the escaping of names. */
#include "agent/shared/options.h"

#include <limits.h>

#include "agent/shared/java_name.h"
#include "agent/shared/kotlin_lines.h"
#include "tests/fuzz/support.h"

#define PID_MAX 4194304

void make_seeds(void)
{
    add_text_seed("SMAP\nA.kt\nKotlin\n*S Kotlin\n*F\n+ 1 A.kt\nA\n*L\n1#1,9:1\n4#2,2:10\n"
                  "*S KotlinDebug\n*F\n+ 1 A.kt\nA\n*L\n3#1:10,2\n*E\n");
    add_text_seed("unfoldall,msig dottedclass, interval=0.25,maxmem=64m,file=/tmp/a%%-%p.map,reply=/tmp/s");
    add_text_seed("history,withcode,safebuilds,javanames,legacynames,status,stop,interval=.5");
    add_text_seed("Lshop/Cart$$Lambda$12.0x0000000800c01234;");
    add_text_seed("java/lang/invoke/LambdaForm$MH/12345");
    add_text_seed("a;b->c\\\n\xc0\x80\xed\xa0\xbd\xed\xb8\x80\xe2\x80\xa8\xf0\x9f\x98\x80\xff");
    char longest[OPTIONS_PATH_MAX + 8] = "file=";
    for (size_t at = strlen(longest); at < OPTIONS_PATH_MAX + 2; at += 2)
        stpcpy(longest + at, "%p");
    add_seed(longest, strlen(longest));
}

static void check_options(const char *text)
{
    struct options options;
    char error[OPTIONS_ERROR_MAX] = "", path[PATH_MAX];
    if (options_parse(text, &options, error) < 0) {
        require(*error && is_printable(error, strlen(error)));
        require(strlen(error) < sizeof(error) - 1); /* the remedy is not cut off */
        return;
    }
    require(options.interval_ms >= -1);
    require(memchr(options.reply, '\0', sizeof(options.reply)));
    options_expand_path(options.file, PID_MAX, path);
    require(*path && (strchr(options.file, '%') || strcmp(path, options.file) == 0));
}

static void check_escaping(const char *text, size_t size, size_t limit, enum escape_mode mode)
{
    char *once = must_realloc(NULL, limit + 1), *twice = must_realloc(NULL, limit + 1);
    size_t length = escape_name(once, limit, text, size, mode);
    require(length <= limit && length == strlen(once) && is_printable(once, length));
    require(mode == ESCAPE_TEXT || !strstr(once, "->"));
    require(mode != ESCAPE_FRAME || !strchr(once, ';'));
    escape_name(twice, limit, once, length, ESCAPE_TEXT);
    require(strcmp(once, twice) == 0);
    free(once);
    free(twice);
}

static void check_java_name(const char *text, size_t size)
{
    char name[JAVA_NAME_MAX + 1];
    size_t length = java_method_name(name, text, size, text, size);
    require(length == strlen(name) && is_printable(name, length));
    require(!strchr(name, ';') && !strstr(name, "->"));
    require(java_class_name(name, text, size) <= NAME_PART_MAX && !strchr(name, '/'));
}

static void check_smap(const char *text, size_t size)
{
    uint16_t *real = kotlin_real_lines(&(struct kotlin_lines){ text, size }, 31);
    for (uint16_t line = 0; real && line < 32; line++)
        require(real[line] <= KOTLIN_LINE_MAX);
    free(real);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = copy_text(data, size);
    check_options(text);
    free(text);
    for (enum escape_mode mode = ESCAPE_TEXT; mode <= ESCAPE_FRAME; mode++)
        check_escaping((const char *)data, size, 32 + (size ? data[size - 1] : 0), mode);
    check_java_name((const char *)data, size);
    check_smap((const char *)data, size);
    return 0;
}
