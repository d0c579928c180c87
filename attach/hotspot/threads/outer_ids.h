/* The ids by which we know the threads of a JVM in another pid namespace. The kernel tells only the way back.
 */
#pragma once

#include "attach/hotspot/jvm.h"

/* All zero is an empty one. */
struct outer_ids {
    struct outer_id *known;
};

/* The JavaThread is probably that of tid. This saves a search. */
void outer_ids_note(struct outer_ids *ids, uint64_t thread, pid_t tid);

/* For the JavaThread with this inner id. 0 if it has ended, or if it is not known yet and may_search is
 * false. */
pid_t outer_ids_find(struct outer_ids *ids, const struct jvm *jvm, pid_t inner, uint64_t thread,
                     bool may_search);

/* It can be used again afterwards. */
void outer_ids_free(struct outer_ids *ids);
