/* Parts of the findings' sentences. */
#pragma once

#include "attach/diagnosis/stack_reading.h"

/* Appends to *text, which may be NULL at first. The caller frees it. */
__attribute__((format(printf, 2, 3))) void phrase_add(char **text, const char *format, ...);

/* As in " in Pool.take, called by Orders.load". Nothing if the place has no method. */
void phrase_add_place(char **text, const struct place *place);

/* As in "190 ms" or "2.4 s". It lasts to the end of the enclosing block. */
#define DURATION(ms) phrase_duration((char[32]){ 0 }, ms)
const char *phrase_duration(char out[32], double ms);

/* As in "7.5 MiB" or "340 MiB". It lasts as long. */
#define SIZE(bytes) phrase_size((char[32]){ 0 }, (double)(bytes))
const char *phrase_size(char out[32], double bytes);

/* As in "waiting for a disk", for what a thread was doing. */
const char *phrase_doing(enum sample_state state);
