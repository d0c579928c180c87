/* Runs other programs from argument vectors. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "attach/base/error.h"

/* In fds, 0 leaves the child's descriptor of that number as ours is. */
#define TO_NULL (-1)

struct subprocess_setup {
    int fds[5];       /* what becomes the child's 0 to 4 */
    bool own_group;   /* so that Ctrl-C does not reach it */
    bool on_terminal; /* fds[0] becomes its controlling terminal */
    bool dies_with_us;
    uint64_t file_size_limit; /* if not 0, a write beyond it fails */
    int gate;                 /* if not 0, the child waits for a byte here before it runs the program */
    void (*prepare)(void);    /* if not NULL, called in the child */
};

/* Appends copies of the words up to NULL to *words, an stb array for free_strings. */
__attribute__((sentinel)) void add_words(char ***words, ...);
void add_word_list(char ***words, char *const *list);

/* words is an stb array. Returns the pid. With a gate, a program that cannot run shows as status 127. */
pid_t subprocess_start(char **words, const struct subprocess_setup *setup, struct error *err);

/* Returns the status as a shell gives it: 128 and the number for a signal. */
int subprocess_wait(pid_t pid);
int subprocess_wait_until(pid_t pid, uint64_t deadline); /* kills it then, or at an interrupt */
bool subprocess_has_ended(pid_t pid, int *status);
