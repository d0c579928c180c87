/* The names of operations and causes, which are constants in libjvm.so. Each is read once. */
#pragma once

#include "attach/hotspot/jvm_memory.h"

#define CONSTANT_TEXT_MAX 64

/* Set memory, and leave the rest zero. */
struct constant_texts {
    const struct jvm_memory *memory;
    struct known_text *known;
    struct known_word *words;
};

/* "" unless there is a short, printable text at address. It lasts until texts is freed. */
const char *constant_text(struct constant_texts *texts, uint64_t address);

/* The 8 bytes at address, which never change; 0 if they cannot be read. */
uint64_t constant_word(struct constant_texts *texts, uint64_t address);

/* The entry of VM_Operation::_names, which lies at names. */
const char *constant_operation(struct constant_texts *texts, uint64_t names, uint32_t type);

void constant_texts_free(struct constant_texts *texts);

/* Empties a text from the JVM unless it is printable and ends within CONSTANT_TEXT_MAX bytes. */
void constant_text_check(char *text);
