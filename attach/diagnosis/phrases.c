#include "attach/diagnosis/phrases.h"

#include <stdarg.h>
#include <stdio.h>

#include "attach/base/collections.h"

void phrase_add(char **text, const char *format, ...)
{
    va_list values, again;
    va_start(values, format);
    va_copy(again, values);
    size_t before = *text ? strlen(*text) : 0, size = (size_t)vsnprintf(NULL, 0, format, values) + 1;
    *text = must_realloc(*text, before + size);
    vsnprintf(*text + before, size, format, again);
    va_end(again);
    va_end(values);
}

void phrase_add_place(char **text, const struct place *place)
{
    if (!place->method)
        return;
    const char *caller = place->own != place->method ? place->own : place->caller;
    phrase_add(text, " in %s", place->method);
    if (caller && !strstr(caller, ".lambda$"))
        phrase_add(text, ", called by %s", caller);
}

const char *phrase_duration(char out[32], double ms)
{
    if (ms < 999.5)
        snprintf(out, 32, "%.0f ms", ms);
    else
        snprintf(out, 32, "%.1f s", ms / 1000);
    return out;
}

const char *phrase_size(char out[32], double bytes)
{
    double mib = bytes / (1 << 20);
    if (mib >= 9999.5)
        snprintf(out, 32, "%.1f GiB", mib / 1024);
    else
        snprintf(out, 32, "%.*f MiB", mib > 0 && mib < 9.95, mib);
    return out;
}

const char *phrase_doing(enum sample_state state)
{
    return state == STATE_OTHER_WAIT ? "sleeping or waiting" : sample_state_name(state);
}
