#include "attach/maps/jcmd_listing.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/client/attach_protocol.h"
#include "attach/maps/jcmd_parser.h"
#include "attach/maps/map_publisher.h"

/* Compiler.perfmap follows links, and truncates the map in place. So the old map waits beside it meanwhile,
 * and is back until the new one is whole. Returns the number of entries. */
static int read_perfmap(struct jvm *jvm, struct symtab *tab, struct error *err)
{
    struct map_path name = map_inner_name(jvm);
    char aside[sizeof(name.text) + 8], *text = NULL;
    snprintf(aside, sizeof(aside), "%s.aside", name.text);
    bool moved = renameat(jvm->tmp, name.text, jvm->tmp, aside) == 0;
    if (!moved && errno != ENOENT)
        return 0;

    struct attach_reply reply;
    size_t size = 0;
    int rc = attach_call(jvm, &(struct attach_request){ "jcmd", { "Compiler.perfmap" } }, &reply, err);
    if (rc == 0 && reply.status == 0)
        files_read(files_open_entry(jvm->tmp, name.text), ATTACH_REPLY_MAX, &text, &size);
    files_remove(jvm->tmp, name.text);
    if (moved)
        renameat(jvm->tmp, aside, jvm->tmp, name.text);

    /* The JVM does not notice a full disk, which cuts the file at the end of a block. */
    if (size > 0 && text[size - 1] == '\n' && size % 4096 != 0)
        rc = (int)jcmd_parse_perfmap(tab, text);
    free(text);
    free(reply.bytes);
    return rc;
}

static int read_codelist(struct jvm *jvm, struct symtab *tab, struct error *err)
{
    struct attach_reply reply;
    int rc = attach_call(jvm, &(struct attach_request){ "jcmd", { "Compiler.codelist" } }, &reply, err);
    if (rc == 0 && reply.status != 0)
        rc = fail(err, -ENOTSUP, "JDK 8 cannot list its code without an agent",
                  "start it with -agentpath:/path/to/libperfmap.so");
    if (rc == 0)
        jcmd_parse_codelist(tab, reply.text);
    free(reply.bytes);
    return rc;
}

int jcmd_listing_read(struct jvm *jvm, struct symtab *tab, bool *has_stubs, struct error *err)
{
    int rc = jvm_lock(jvm, err);
    if (rc == 0)
        rc = read_perfmap(jvm, tab, err);
    *has_stubs = rc > 0;
    if (rc == 0)
        rc = read_codelist(jvm, tab, err);
    jvm_unlock(jvm);
    return rc < 0 ? rc : 0;
}
