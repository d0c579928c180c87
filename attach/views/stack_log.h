/* Every sample with its time and its stack, in which each frame keeps its line and the way it ran. The page
 * sums these itself, for whatever its reader selects. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "attach/query/frame.h"

struct profile_frame {
    uint32_t name; /* in a profile's names */
    enum frame_kind kind;
    uint32_t line; /* 0 if unknown */
};

/* The page knows these by their order. */
enum page_state { SAMPLE_RUNNING, SAMPLE_WAITING, SAMPLE_BLOCKED, SAMPLE_QUEUED };

/* Stacks that differ in one of these share no node. */
struct stack_group {
    enum page_state state;
    bool is_base;
    bool has_jvm; /* its first frame is a JVM, and the thread comes second */
};

struct logged_node {
    uint64_t frame; /* a packed profile_frame; in a child of the root, a packed stack_group */
    uint32_t parent, first_child, recent_child; /* node 0 is the root, and 0 also means none */
};

struct logged_sample {
    uint64_t time; /* 0 if unknown */
    double weight;
    uint32_t node;
};

struct logged_edge {
    uint64_t parent, frame;
};

/* The members are stb arrays and maps. Parents come before their children. */
struct stack_log {
    struct logged_node *nodes;
    struct {
        struct logged_edge key;
        uint32_t value;
    } * children; /* all but the first of each node */
    struct logged_sample *samples;
    struct {
        uint32_t key;
        char *value;
    } * sources; /* the file of each name that has lines */
};

void stack_log_init(struct stack_log *log);
void stack_log_free(struct stack_log *log);

/* frames has the root first. */
void stack_log_add(struct stack_log *log, struct stack_group group, const struct profile_frame *frames,
                   size_t depth, uint64_t time, double weight);

/* Copies file. The first for a name counts. */
void stack_log_note_source(struct stack_log *log, uint32_t name, const char *file);

/* For a node that is neither the root nor a child of it. */
struct profile_frame stack_log_frame(const struct logged_node *node);
