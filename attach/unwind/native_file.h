/* One file that sampled processes have mapped: its unwind data, and the way to its symbols. Where helpers are
 * used, one of them reads the file, and we only ever hold its copies. The file then comes in three steps:
 * what it is, its unwind data, and its symbols. Each can take for ever. */
#pragma once

#include <elfutils/libdw.h>

#include "attach/os/helper.h"
#include "attach/os/symbols/elf_file.h"

struct native_file {
    char *path;
    struct elf_file file; /* from a helper, it has no symbols and no descriptor */
    struct build_id id;
    uint64_t inode; /* in the process that it was opened for */
    Dwarf_CFI *cfi;
    bool is_read;    /* it could be opened */
    bool is_awaited; /* its helper has yet to send the unwind data */
    size_t mappings; /* that lead to it */
    bool is_recent;  /* it has had one since the last sweep */

    struct helper helper; /* its channel is -1 if there is none */
    int unwind_copy, symbols_copy, debug_copy;
    uint64_t next_look;
};

/* Where a process has the file. */
struct file_place {
    pid_t pid;
    uint64_t start, end, inode;
    const char *path;
};

/* *key, which the caller frees, is the same for the same file in any container; or NULL if the file does not
 * answer. Next, either free the result or load it. */
struct native_file *native_file_open(const struct file_place *place, char **key);
void native_file_load(struct native_file *file);
void native_file_free(struct native_file *file);

/* For one that is awaited: takes its unwind data if that has come by now. */
void native_file_look_again(struct native_file *file);

/* The descriptors are -1 where there is nothing. They may be read only once the helper, if any, has ended. */
struct symbol_source {
    int file, debug_file;
    struct helper helper;
};

/* For one caller only, who closes the three descriptors. pid is a process that maps the file. */
struct symbol_source native_file_take_symbols(struct native_file *file, pid_t pid);
