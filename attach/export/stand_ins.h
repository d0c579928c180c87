/* The files that give perf a recording's names, in a private directory: one for each JVM, and one for each
 * library or kernel that perf could not name, or would name wrongly. So no map in /tmp is read or written. */
#pragma once

#include "attach/recording/frame.h"
#include "attach/recording/recording.h"

struct stand_in {
    char *path;           /* ends in the name that perf shows */
    struct symtab *names; /* by the addresses of the copy */
    uint64_t start, end;  /* the addresses that it hands out */
    uint64_t next;
    struct {
        uint64_t key; /* a frame's number, or the address of a struct code */
        uint64_t value;
    } * aliases;
};

struct stand_ins {
    struct recording *recording;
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
    struct perf_mapping kernel_text;
};

/* The samples have been counted. shows_paths: perf will print whole paths, as in `perf script`. Call
 * stand_ins_remove in any case. */
int stand_ins_begin(struct stand_ins *stand_ins, struct recording *recording, bool shows_paths,
                    struct error *err);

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
