/* Gives virtual threads their ids in a recording. A Java id is too wide, and other JVMs have the same ones.
 * An id has only one name, so that no sample can get another's, however late it is written. */
#pragma once

#include "attach/events/producer.h"

/* Set the first two members, and leave the rest zero. */
struct virtual_ids {
    struct sampled_jvm *jvm;
    struct event_sink *sink;
    struct virtual_id *recent, *older;
    uint64_t file, file_start; /* the number of the present one, and its time */
};

/* For a thread that was seen at this time. name may be empty. A thread gets a new id if its name has changed,
 * or if thousands of others have been seen since it last was. The Java id 0 stands for all threads that
 * cannot be told apart. */
pid_t virtual_ids_find(struct virtual_ids *ids, uint64_t java_id, const char *name, uint64_t time);

/* Before the first file, and before each further one, which has none of the names. */
void virtual_ids_begin_anew(struct virtual_ids *ids, uint64_t time);

void virtual_ids_free(struct virtual_ids *ids);
