/* Hardware breakpoints on one thread, whose hits the kernel notes in a ring. They write nothing into the
 * process, and end with our descriptors. */
#pragma once

#include "attach/events/kernel/rings.h"

#define BREAKPOINTS_MAX 4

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
    } each[BREAKPOINTS_MAX];
    size_t count;
};

/* Sets all of them, in this order, or none. -ENOTSUP on any machine but x86-64, and -ENOBUFS if no memory may
 * be locked; other codes are those of perf_event_open. */
int breakpoints_open(struct breakpoints *set, pid_t tid, const struct breakpoint *wanted, size_t count);
void breakpoints_close(struct breakpoints *set);

/* These two make no system call. The second takes the next hit, unless it is later than until. */
bool breakpoints_have_hits(const struct breakpoints *set);
bool breakpoints_next(struct breakpoints *set, uint64_t until, struct hit *hit);
