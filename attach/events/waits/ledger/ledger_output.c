#include "attach/events/waits/ledger/ledger_output.h"

#include <string.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/hotspot/code/load_record.h"

void kept_stack_copy(struct kept_stack *to, const struct kept_stack *from)
{
    uint64_t *chain = to->chain;
    arrsetlen(chain, arrlenu(from->chain));
    if (arrlen(chain) > 0)
        memcpy(chain, from->chain, arrlenu(chain) * sizeof(*chain));
    *to = (struct kept_stack){ chain, from->user_start, from->time, from->is_named, from->thread };
}

void kept_stack_clear(struct kept_stack *stack)
{
    arrclear(stack->chain);
    *stack = (struct kept_stack){ stack->chain };
}

bool kept_stacks_are_equal(const struct kept_stack *a, const struct kept_stack *b)
{
    size_t size = arrlenu(a->chain);
    return a->thread == b->thread && arrlenu(b->chain) == size &&
           (!size || memcmp(a->chain, b->chain, size * sizeof(*a->chain)) == 0);
}

bool kept_stack_is_recent(const struct kept_stack *stack, const struct ledger_output *output)
{
    return arrlenu(stack->chain) > stack->user_start && stack->time + output->sink->patience >= output->now;
}

void ledger_output_write(struct ledger_output *output, uint64_t time, struct raw_sample sample,
                         const struct kept_stack *stack, const char *marker)
{
    struct ledger_sink *sink = output->sink;
    sample.weight = (output->fraction + time) / MILLISECOND;
    output->fraction = (output->fraction + time) % MILLISECOND;
    if (sample.weight == 0)
        return;
    uint64_t *chain = NULL;
    size_t size = stack ? arrlenu(stack->chain) : 0;
    if (marker || size < 2) {
        arrput(chain, (uint64_t)PERF_CONTEXT_USER);
        if (marker)
            arrput(chain, sink->marker(sink, marker));
        for (size_t i = stack ? stack->user_start : 0; marker && i < size; i++)
            arrput(chain, stack->chain[i]);
        if (arrlen(chain) == 1 + (marker != NULL))
            arrput(chain, sink->marker(sink, NO_STACK));
    }
    bool is_dated = stack && stack->time;
    sample.time = is_dated ? stack->time : output->now - 1;
    sample.thread = stack && stack->thread
                        ? (struct raw_thread){ stack->thread, .is_named = true }
                        : (struct raw_thread){ output->tid, .is_named = is_dated && stack->is_named };
    sample.chain = chain ? chain : stack->chain;
    sample.chain_size = chain ? arrlenu(chain) : size;
    sink->take(sink, sample);
    arrfree(chain);
}
