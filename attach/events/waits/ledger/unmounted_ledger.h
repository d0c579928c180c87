/* Turns looks at the virtual threads that have no carrier into samples. Nothing counts their time, so each
 * look stands for all the time since the one before. A thread's equal looks are joined into one sample. */
#pragma once

#include "attach/events/waits/ledger/ledger_output.h"

/* One thread, as a look saw it. */
struct sighting {
    struct kept_stack stack; /* with the thread's id */
    double weight;           /* the number of threads that it stands for */
    enum sample_state state;
    uint64_t fingerprint; /* of its frames' contents, which a new wait changes, and so can a collector */
    struct kept_stack holder;
    enum sample_state holder_state;
};

struct unmounted_look {
    struct sighting *sightings; /* an stb array */
    uint64_t heap_phase;        /* it changes when objects move */
};

/* Set the sink, start and now of output, and leave the rest zero. */
struct unmounted_ledger {
    struct ledger_output output; /* now is the time up to which all is counted */
    struct unmounted_wait *waits;
    uint64_t looks;
};

void unmounted_ledger_add_look(struct unmounted_ledger *ledger, const struct unmounted_look *look,
                               uint64_t time);

/* Has the last look stand for the time up to this one too, writes all, and forgets all stacks. */
void unmounted_ledger_settle(struct unmounted_ledger *ledger, uint64_t time);

void unmounted_ledger_free(struct unmounted_ledger *ledger);

/* Leaves it empty. */
void unmounted_look_free(struct unmounted_look *look);
