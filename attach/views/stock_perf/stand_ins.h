/* The files that give perf a recording's names, in a private directory: one for each JVM, and one for each
 * library or kernel that perf could not name, or would name wrongly. So no map in /tmp is read or written. */
#pragma once

#include "attach/query/frame.h"
#include "attach/store/recording.h"

struct stand_in {
    char *path;           /* ends in the name that perf shows */
    struct symtab *names; /* by the addresses of the copy */
    uint64_t start, end;  /* the addresses that it hands out */
    uint64_t next;
    struct {
        uint64_t key; /* a frame's number, or the address of a struct code */
        uint64_t value;
    } * aliases;
    struct {
        char *key;
        uint64_t value;
    } * by_name;     /* outlasts the numbers */
    bool owns_names; /* a history owns its best map */
};

struct stand_ins {
    struct recording *recording; /* the one at hand */
    bool shows_paths;
    bool is_of_segments; /* then all is named by stand-ins, since files and code can change between two */
    char *directory;
    struct stand_in **all;
    struct {
        pid_t key;
        struct stand_in *value;
    } * jvms;
    struct {
        char *key;
        struct stand_in *value; /* NULL where perf is right by itself */
    } * libraries;
    struct stand_in *kernel; /* likewise */
    char *kernel_reference;  /* the symbol at its start */
};

/* shows_paths: perf will print whole paths, as in `perf script`. Call stand_ins_remove in any case. */
int stand_ins_begin(struct stand_ins *stand_ins, bool shows_paths, bool is_of_segments, struct error *err);

/* For the one recording, whose samples have been counted, or for each segment in turn. */
void stand_ins_turn_to(struct stand_ins *stand_ins, struct recording *recording);

/* Each gives NULL if perf is left to itself. */
struct stand_in *stand_in_of_jvm(struct stand_ins *stand_ins, pid_t pid);
struct stand_in *stand_in_of_library(struct stand_ins *stand_ins, const char *path);

/* The one address of all frames with this name, since perf sums by symbol. */
uint64_t stand_in_name(struct stand_in *stand_in, const struct frame *frame);

/* An address in a JVM that has the name of code, which may be NULL. It changes only if it has to. */
uint64_t stand_in_exact(struct stand_in *stand_in, uint64_t address, const struct code *code);

/* Returns a negative errno on failure. */
int stand_ins_write(const struct stand_ins *stand_ins);

void stand_ins_remove(struct stand_ins *stand_ins);
