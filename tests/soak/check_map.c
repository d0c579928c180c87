/* Fails unless standard input is a well-formed map of a whole JVM, with its interpreter. */
#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "tests/soak/map_check.h"

int main(void)
{
    static char text[1 << 20];
    struct map_line line = { 0 };
    bool has_interpreter = false;
    for (long number = 1; fgets(text, sizeof(text), stdin); number++) {
        if (!map_check_line(text, &line))
            errx(1, "bad line %ld: %s", number, text);
        has_interpreter |= strcmp(line.name, "Interpreter\n") == 0;
    }
    if (!has_interpreter)
        errx(1, "the map lacks the interpreter");
    return 0;
}
