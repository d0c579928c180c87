/* The names and fields of the classes that threads wait on, kept for the next time. */
#pragma once

#include "attach/hotspot/threads/java_threads.h"

/* Of java.util.concurrent.locks: a lock's, a condition's, and those of a node in a lock's queue. */
enum lock_field {
    FIELD_OWNER,
    FIELD_HEAD,
    FIELD_TAIL,
    FIELD_LOCK,
    FIELD_PREVIOUS,
    FIELD_WAITER,
    FIELD_FIRST_WAITER,
    LOCK_FIELD_COUNT
};

/* Set the first member, and leave the rest zero. */
struct lock_classes {
    const struct java_threads *threads;
    struct known_class *known;
    struct {
        char *key;
        bool value;
    } * names;
};

/* Of a Klass*: escaped, at most JAVA_TEXT_MAX bytes, and valid until classes is freed. NULL if that is none.
 */
const char *lock_classes_name(struct lock_classes *classes, uint64_t class);

/* Likewise for an object's class. A static synchronized method locks a java.lang.Class, which is NAME.class.
 */
const char *lock_classes_name_object(struct lock_classes *classes, uint64_t object);

/* A copy of such a name that lasts as long. */
const char *lock_classes_keep(struct lock_classes *classes, const char *name);

/* The offset, or VM_MISSING if the class has no such field. */
int64_t lock_classes_field(struct lock_classes *classes, uint64_t class, enum lock_field field);

size_t lock_classes_count(const struct lock_classes *classes);

/* It can be used again afterwards. */
void lock_classes_free(struct lock_classes *classes);
