#include "attach/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set(struct error *err, const char *format, ...)
{
    struct error next; /* an argument may be the old text */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(next.text, sizeof(next.text), format, arguments);
    va_end(arguments);
    *err = next;
}

int fail_errno(struct error *err, const char *what, ...)
{
    int code = errno ? errno : EIO;
    char action[sizeof(err->text)];
    va_list arguments;
    va_start(arguments, what);
    vsnprintf(action, sizeof(action), what, arguments);
    va_end(arguments);
    return fail(err, -code, "cannot %s: %s", action, strerror(code));
}
