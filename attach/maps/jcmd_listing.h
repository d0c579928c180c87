/* Gets a table without the agent, from the JVM's own diagnostic commands. */
#pragma once

#include "agent/shared/symtab.h"
#include "attach/hotspot/jvm.h"

/* *has_stubs tells whether stubs and the interpreter are in it. -ENOTSUP on JDK 8. */
int jcmd_listing_read(struct jvm *jvm, struct symtab *tab, bool *has_stubs, struct error *err);
