#include "attach/cli/map_operand.h"

#include <errno.h>

#include "agent/shared/style.h"
#include "attach/base/lines.h"
#include "attach/cli/console.h"
#include "attach/maps/map_parser.h"

int map_operand_read(struct symtab *tab, const char *path, bool is_lenient, struct error *err)
{
    FILE *file = lines_open(path, err);
    if (!file)
        return -ENOENT;
    const char *name = file == stdin ? "standard input" : path;
    struct map_losses losses;
    int rc = map_parse(tab, file, name, is_lenient, &losses, err);
    fclose(file);
    if (rc == 0 && losses.skipped_lines)
        say("%s: lines skipped because they are not START SIZE NAME: %zu, from line %zu on", name,
            losses.skipped_lines, losses.first_skipped);
    if (rc == 0 && losses.empty_ranges)
        say("%s: lines left out because their size is 0: %zu", name, losses.empty_ranges);
    if (rc == 0 && losses.shortened_names)
        say("%s: names shortened to %d bytes: %zu", name, STUB_NAME_MAX, losses.shortened_names);
    return rc;
}
