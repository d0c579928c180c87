/* Hardware breakpoints on one thread, whose hits the kernel notes in a ring. They write nothing into the
 * process, and end with our descriptors.
 *
 * On x86-64 the kernel's handler clears the hit's bit in DR6, so no SIGTRAP follows, and sets the resume
 * flag, so the hit does not repeat. On aarch64 it single-steps the thread over each hit, and attributes a
 * nearby access to the closest watchpoint, so we set none there. A debugger shares the same four slots, and
 * whoever asks for a fifth gets ENOSPC. */
#pragma once

#include "attach/events/kernel/rings.h"

#define BREAKPOINTS_MAX 4

/* The kernel turns a breakpoint off once this many of its hits are unread, so a recorder that is stopped or
 * stalled soon costs the thread nothing. The ring is full before that. */
#define UNREAD_HITS_MAX 2400

/* In perf's numbering. */
enum hit_register { HIT_AX, HIT_BX, HIT_CX, HIT_DX, HIT_SI, HIT_DI, HIT_BP, HIT_SP, HIT_REGISTER_COUNT };

struct breakpoint {
    int kind; /* the caller's, and not negative */
    uint64_t address;
    unsigned size;      /* of a variable whose writes are hits; 0 for a function whose calls are */
    unsigned registers; /* a bit for each that a hit carries */
};

/* Some hits before the next one are missing, because the ring was full. */
#define HITS_LOST (-1)

struct hit {
    int kind;
    uint64_t time;
    uint64_t pc; /* after a write, that of the next instruction */
    uint64_t registers[HIT_REGISTER_COUNT];
};

/* All zero is a closed one. */
struct breakpoints {
    struct ring ring;
    struct {
        struct breakpoint breakpoint;
        int fd;
        uint64_t id;
        unsigned hits_read; /* since the kernel was last told */
    } each[BREAKPOINTS_MAX];
    size_t count;
    bool only_counts; /* may be set before it is opened: it then has no ring, and locks no memory */
    bool is_off;      /* no further hits will come, but those in the ring can be read */
};

/* Sets all of them, in this order, or none. -ENOTSUP on any machine but x86-64, and -ENOBUFS if no memory may
 * be locked; other codes are those of perf_event_open. */
int breakpoints_open(struct breakpoints *set, pid_t tid, const struct breakpoint *wanted, size_t count);
void breakpoints_close(struct breakpoints *set);

void breakpoints_turn_off(struct breakpoints *set);

/* All hits of one of them; UINT64_MAX if the kernel does not tell. */
uint64_t breakpoints_count(const struct breakpoints *set, size_t index);

/* These two rarely make a system call. The second takes the next hit, unless it is later than until. It turns
 * the breakpoints off when hits are lost, since those have used up an unknown part of UNREAD_HITS_MAX. */
bool breakpoints_have_hits(const struct breakpoints *set);
bool breakpoints_next(struct breakpoints *set, uint64_t until, struct hit *hit);
