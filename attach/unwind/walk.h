/* Walks a copy of a stack, through Java and native frames. The stack and the JVM's memory are untrusted. */
#pragma once

#include "attach/unwind/cfi_step.h"
#include "attach/unwind/mirror/java_process.h"
#include "attach/unwind/native_code.h"
#include "attach/unwind/stack_copy.h"

/* A record of perf's holds some 8,000 addresses. */
#define WALK_DEPTH_MAX 4096

enum walk_end { WALK_WHOLE, WALK_BROKEN, WALK_TRUNCATED };

struct place {
    uint64_t pc, sp, fp;
};

#define KNOWN_RULE_BITS 16

struct known_rule {
    uint64_t pc;
    pid_t pid;
    uint32_t changes; /* of the native code, when it was looked up */
    struct brief_rule rule;
};

/* Where a walk has passed from a virtual thread's frames to its carrier's. See mounted_thread.h. */
struct mount {
    size_t depth;          /* of Continuation.enterSpecial, or of the marker of frames on the heap */
    uint64_t address;      /* of that frame; a guess that fails can take the frame away again */
    size_t thawed_depth;   /* how many of the frames were on the carrier's stack, above that */
    uint64_t entry_sp;     /* where those end, at or just below the JVM's ContinuationEntry */
    uint64_t continuation; /* the object's address, as the stack had it */
    bool lacks_frames;     /* the older ones are on the heap */
};

struct walk {
    const struct machine *machine;
    struct native_code *native;
    struct java_process *java; /* NULL for any other process */
    pid_t pid;
    uint64_t time;
    struct stack_copy stack;

    uint64_t frames[WALK_DEPTH_MAX]; /* leaf first; an interpreted frame has its method's invented address */
    struct frame_words *words;       /* NULL, or as many, which get those of the interpreted frames */
    size_t depth;
    size_t entry_depth; /* of the last frame that certainly called into Java */
    uint64_t entry_fp;  /* of that frame */
    uint64_t failed_sp; /* of the last frame that was no guess */
    /* The interpreted frames that replace a compiled one hold a stale method until they are filled in, the
     * innermost last. Until then they all have this pc. */
    uint64_t unfilled_pc;
    uint64_t address_mask; /* takes the signature off a return address */
    size_t steps_left;
    int guesses;
    bool lacks_registers; /* the thread is at rest, and only its pc and sp are known */
    struct mount mount;

    uint64_t frame_pointers[WALK_DEPTH_MAX]; /* of the interpreted frames, if it lacks registers */
    struct known_rule rules[1 << KNOWN_RULE_BITS];
};

extern const struct machine x86_64_machine, aarch64_machine;

/* The rules of the machine that this was built for, or NULL if there are none. */
const struct machine *walk_own_machine(void);

/* For perf_event_attr.sample_regs_user. */
uint64_t walk_sampled_registers(const struct machine *machine);

/* The caller has set the fields of walk up to its time. */
enum walk_end walk_sample(struct walk *walk, const struct perf_sample *sample);

/* The same, with more that is known of the sample's instant. stack is a longer copy in place of the sample's,
 * or else the thread's own stack while native code runs on another. anchor is the JVM's note of the last Java
 * frame; its sp is 0 if there is none. */
enum walk_end walk_sample_with(struct walk *walk, const struct perf_sample *sample, struct stack_copy stack,
                               struct place anchor);

/* For a Java thread's walk that has failed in native code: searches the copy for the call of a native method.
 * True if that has made the walk whole. Otherwise its frames are as before. */
bool walk_search_java_caller(struct walk *walk);

/* Whether the last walk has met no generated code from this depth on. */
bool walk_is_native_from(const struct walk *walk, size_t depth);

/* For a thread that is not running. The caller has set the fields of walk up to its stack. top is where the
 * thread is, without the frame pointer; last_java is the JVM's note of its last Java frame, perhaps without
 * the pc. Either has an sp of 0 if it is unknown. */
enum walk_end walk_resting(struct walk *walk, struct place top, struct place last_java);

/* For a thread of which neither place is known: it has no Java frames, or is somewhere in Java code. */
enum walk_end walk_unseen(struct walk *walk, bool is_in_java);
