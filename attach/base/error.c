#include "attach/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *text_format(char *out, const char *format, ...)
{
    int errno_before = errno;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(out, TEXT_SIZE, format, arguments);
    va_end(arguments);
    errno = errno_before;
    return out;
}

void error_store(struct error *err, int code, const char *cause, const char *remedy)
{
    struct error next = { .code = code };
    text_format(next.cause, "%s", cause);
    text_format(next.remedy, "%s", remedy ? remedy : "");
    *err = next;
}

int fail_errno(struct error *err, const char *what, ...)
{
    int code = errno ? errno : EIO;
    char action[TEXT_SIZE];
    va_list arguments;
    va_start(arguments, what);
    vsnprintf(action, sizeof(action), what, arguments);
    va_end(arguments);
    return fail(err, -code, TEXT("cannot %s: %s", action, strerror(code)), NULL);
}
