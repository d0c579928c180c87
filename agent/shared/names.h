/* Escaped, shared, reference-counted names of methods and stubs. Not thread-safe. */
#pragma once

#include <stdbool.h>

#include "agent/shared/hash_set.h"

/* A method as the JVM describes it, in modified UTF-8. */
struct method_text {
    char *class_signature;
    char *name;
    char *signature;   /* NULL unless details were asked for */
    char *source_file; /* NULL if unknown */
    int first_line;
    struct class_name *owner; /* NULL, or the class if the caller has it from another of its methods */
};

/* HotSpot gives one jmethodID to all of its method handle intrinsics, so JVMTI names them after whichever
 * came first. This gives them one name, in place: it is no longer than any of theirs. */
void method_text_generalise(struct method_text *text);

struct class_name {
    struct hash_link link;
    uint32_t hash, refs;
    uint16_t size, java_size;
    char text[]; /* from escape_class_name, without a NUL */
};

struct symbol_details {
    uint16_t signature_size, position_size;
    char text[]; /* (I)V and then (File.java:12), without NULs */
};

struct symbol {
    struct hash_link link;
    union {
        uint64_t method_id;
        uint64_t replay; /* for a stub: the replay that announced it, or 0 */
    };
    struct class_name *owner; /* NULL for a stub */
    struct symbol_details *details;
    uint32_t refs, size;
    char name[];
};

struct names {
    struct budget *budget;
    struct hash_set classes, methods;
};

void names_init(struct names *names, struct budget *budget);

/* For a method that nobody will look for. Leaving it out of the index saves several cache misses. */
#define NO_METHOD_ID 0

/* Each of these returns a new reference, or NULL for an unknown id or a lack of memory. HotSpot never gives
 * a jmethodID to a second method, so the id is a safe key after its class has gone. */
struct symbol *names_find_method(struct names *names, uint64_t method_id, bool with_details);
struct symbol *names_add_method(struct names *names, uint64_t method_id, const struct method_text *text);
/* Copies name as it is: the caller has escaped it. */
struct symbol *names_add_stub(struct names *names, const char *name, size_t size);

struct symbol *names_retain(struct symbol *symbol);
void names_release(struct names *names, struct symbol *symbol); /* accepts NULL */
