/* An interpreted frame holds a Method*, which means nothing outside the living JVM. This names it at once,
 * and gives the invented address that stands for that name in the history. */
#pragma once

#include "attach/hotspot/code/java_methods.h"
#include "attach/hotspot/code/methods.h"
#include "attach/unwind/mirror/invented_names.h"

/* Seen in a sample, and read with no unloading in between. */
struct known_method {
    uint64_t method;
    uint64_t address; /* invented; 0 if it has a source, and the present history has yet to name it */
    uint64_t checked, generation;
    uint64_t read_time;
    struct method_parts parts;
    struct java_method *source; /* NULL without lines */
    bool is_guess; /* so it may be what was left of an unloaded method, until a walk confirms it */
};

/* From an interpreted frame. The second and third are 0 while it is being built. */
struct frame_words {
    uint64_t method, pool_cache, bytecode;
    uint64_t position; /* where it is in its bytecode by now; 0 if unknown */
    bool is_guess;     /* the words may be left over from an earlier call */
};

/* Set the first five members, and leave the rest zero. */
struct interpreted_frames {
    const struct jvm_memory *memory;
    const struct vm_layout *layout;
    struct invented_names *invented;
    struct known_method *methods; /* zeroed, and taken over */
    unsigned method_bits;

    struct code_reader *sources;           /* NULL unless frames get their lines */
    uint64_t unload_count;                 /* its address, once found */
    uint64_t generation;                   /* that count, or else the collections' */
    uint64_t generation_time, change_time; /* when it was last read, and last found changed */
    uint64_t reuse_time;                   /* of the last sample whose Method* had been another method's */
    uint64_t *guessed; /* an stb array: the methods that guesses have led to in the present walk */
};

/* Call it once the JVM has generated its interpreter. */
void interpreted_frames_begin(struct interpreted_frames *frames);

/* From now on, the address of a frame tells its file and line too. */
void interpreted_frames_add_lines(struct interpreted_frames *frames, const struct code_layout *layout);

/* The reader of those, which sees the JVM as it is from now on. NULL unless frames get their lines. */
struct code_reader *interpreted_frames_reader(const struct interpreted_frames *frames);

/* For a new history. The methods that were seen in the last one get new addresses without being read again.
 */
void interpreted_frames_forget_addresses(struct interpreted_frames *frames);

void interpreted_frames_free(struct interpreted_frames *frames);

/* For a sample of this time. 0 if the words have no method. If its name is in doubt, it is "Interpreter". */
uint64_t interpreted_frame_address(struct interpreted_frames *frames, struct frame_words words,
                                   uint64_t time);

/* A walk that doubts a guess returns to the count of guessed methods from before it. Once a walk has
 * proved whole, those that are left were running, and need not be read again for each round of samples. */
size_t interpreted_frames_count_guessed(const struct interpreted_frames *frames);
void interpreted_frames_drop_guessed(struct interpreted_frames *frames, size_t count);
void interpreted_frames_confirm_guessed(struct interpreted_frames *frames);

/* "Interpreter", for a frame whose method was freed before it could be read. 0 if the words cannot be a whole
 * frame's. */
uint64_t interpreted_frame_without_method(struct interpreted_frames *frames, struct frame_words words);

/* Whether classes have just been unloaded or redefined. More may follow, so samples should not wait long. */
bool interpreted_frames_are_urgent(const struct interpreted_frames *frames);
