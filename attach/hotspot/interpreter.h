/* What a JVM's memory tells of its interpreter, and of the methods that run in it. */
#pragma once

#include "attach/history/writer.h"
#include "attach/hotspot/vm_layout.h"

struct code_range {
    uint64_t start, end;
};

struct known_method {
    uint64_t address; /* invented */
    uint64_t checked, collections;
};

struct interpreter {
    int memory;
    const struct vm_layout *layout;
    struct history_writer *history;
    struct code_range code;
    struct code_range *method_entries; /* an stb array: the code that builds a frame */
    uint64_t call_stub_return;

    uint64_t collections, collections_time;
    struct {
        uint64_t key;
        struct known_method value;
    } * methods;
    struct {
        char *key;
        uint64_t value;
    } * addresses;
};

/* Finds the interpreter, once the JVM has generated it. */
void interpreter_locate(struct interpreter *interpreter);

static inline bool code_range_holds(struct code_range range, uint64_t pc)
{
    return pc >= range.start && pc < range.end;
}

/* The method entry that holds pc, or NULL. */
const struct code_range *interpreter_entry_at(const struct interpreter *interpreter, uint64_t pc);

/* The invented address that stands for a Method* in a sample of this time, or 0 if it is no method. */
uint64_t interpreter_method_address(struct interpreter *interpreter, uint64_t method, uint64_t time);

/* An invented address with this name. A new one is written to the history. */
uint64_t interpreter_invent_address(struct interpreter *interpreter, const char *name, enum code_kind kind);

void interpreter_free(struct interpreter *interpreter);
