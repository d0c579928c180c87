#include "attach/events/pauses/safepoint_trace.h"

#include <string.h>

#define BIT(number) (1U << (number))

/* PerfString holds the address of its text within this many words. */
#define PERF_STRING_WORDS 8

/* HotSpot's own words for a safepoint that it takes only to clean up, until JDK 12. */
#define NO_OPERATION "no vm operation"

/* The hit that begins a safepoint is enabled last, so that all of that safepoint's hits are seen. */
size_t safepoint_trace_plan(const struct safepoint_trace *trace, struct breakpoint *wanted)
{
    const struct safepoint_symbols *symbols = trace->symbols;
    bool has_tracing = symbols->operation_type && symbols->end_time;
    if (!symbols->state || !symbols->vm_thread ||
        !(has_tracing || (symbols->record_begin && symbols->event_mark)))
        return 0;
    size_t count = 0;
    wanted[count++] = (struct breakpoint){ HIT_STATE, symbols->state, 4 };
    if (symbols->set_string && trace->counters->cause)
        wanted[count++] = (struct breakpoint){ HIT_CAUSE, symbols->set_string, 0, BIT(HIT_DI) | BIT(HIT_SI) };
    if (has_tracing) {
        wanted[count++] = (struct breakpoint){ HIT_END_TIME, symbols->end_time, 8 };
        wanted[count++] =
            (struct breakpoint){ HIT_TYPE, symbols->operation_type, 4, BIT(HIT_REGISTER_COUNT) - 1 };
        return count;
    }
    wanted[count++] =
        (struct breakpoint){ HIT_MARK, symbols->event_mark, 0, BIT(HIT_SI) | BIT(HIT_DX) | BIT(HIT_CX) };
    /* The function may write to a log before it reads the clock. It counts right after that. */
    wanted[count++] = trace->counters->count ? (struct breakpoint){ HIT_BEGIN, trace->counters->count, 8 }
                                             : (struct breakpoint){ HIT_BEGIN, symbols->record_begin };
    return count;
}

/* The instruction before the pc must be `mov %e.., type(%rip)`: 0x89, a byte that names the register, and the
 * distance to the variable. If the byte before that can be a prefix that means another register, or a
 * shorter one, nothing is proved. */
static const char *stored_operation(struct safepoint_trace *trace, const struct hit *hit)
{
    static const enum hit_register by_encoding[] = { HIT_AX, HIT_CX, HIT_DX, HIT_BX,
                                                     HIT_SP, HIT_BP, HIT_SI, HIT_DI };
    uint64_t code = constant_word(trace->texts, hit->pc - sizeof(code));
    uint8_t before = (uint8_t)(code >> 8), opcode = (uint8_t)(code >> 16), operands = (uint8_t)(code >> 24);
    if ((before & 0xf4) == 0x44 || before == 0x66 || opcode != 0x89 || (operands & 0xc7) != 0x05 ||
        hit->pc + (uint64_t)(int32_t)(code >> 32) != trace->symbols->operation_type)
        return "";
    return constant_operation(trace->texts, trace->symbols->operation_names,
                              (uint32_t)hit->registers[by_encoding[operands >> 3 & 7]]);
}

/* The arguments are a format and what it prints. A handshake is announced too, but takes no safepoint. */
static void note_mark(struct safepoint_trace *trace, const struct hit *hit)
{
    const char *format = constant_text(trace->texts, hit->registers[HIT_SI]), *name;
    if (strcmp(format, "Executing VM operation: %s") == 0)
        name = constant_text(trace->texts, hit->registers[HIT_DX]);
    else if (strcmp(format, "Executing %s VM operation: %s") == 0)
        name = constant_text(trace->texts, hit->registers[HIT_CX]);
    else
        name = *format ? trace->next_operation : NULL;
    bool is_handshake =
        name && (strcmp(name, "HandshakeOneThread") == 0 || strcmp(name, "HandshakeAllThreads") == 0);
    trace->next_operation = is_handshake ? NO_OPERATION : name;
}

static bool is_cause_counter(struct safepoint_trace *trace, uint64_t counter)
{
    for (size_t i = 0; i < PERF_STRING_WORDS; i++)
        if (constant_word(trace->texts, counter + i * sizeof(uint64_t)) == trace->counters->cause)
            return true;
    return false;
}

/* A collection sets sun.gc.cause, and at its end restores it. */
static void note_cause(struct safepoint_trace *trace, const struct hit *hit)
{
    if (trace->pause.cause || !is_cause_counter(trace, hit->registers[HIT_DI]))
        return;
    const char *cause = constant_text(trace->texts, hit->registers[HIT_SI]);
    trace->pause.cause = strcmp(cause, "No GC") == 0 ? "" : cause;
}

static bool end(struct safepoint_trace *trace, uint64_t time)
{
    trace->pause.ended = time;
    trace->phase = PHASE_NONE;
    trace->next_operation = NO_OPERATION;
    return true;
}

static bool note_state(struct safepoint_trace *trace, uint64_t time)
{
    if (trace->phase == PHASE_ASKED) {
        trace->stopping = time;
        trace->phase = PHASE_STOPPING;
    } else if (trace->phase == PHASE_STOPPING) {
        trace->pause.reached = time;
        trace->phase = PHASE_REACHED;
    } else if (trace->phase == PHASE_REACHED && trace->symbols->end_time) {
        trace->phase = PHASE_RELEASED;
    } else if (trace->phase == PHASE_REACHED) {
        return end(trace, time);
    } else {
        trace->phase = PHASE_NONE;
        trace->next_operation = NULL;
    }
    return false;
}

bool safepoint_trace_take(struct safepoint_trace *trace, const struct hit *hit)
{
    switch (hit->kind) {
    case HIT_TYPE:
        trace->pause = (struct jvm_pause){ .operation = stored_operation(trace, hit), .count = 1 };
        trace->phase = PHASE_NAMED;
        return false;
    case HIT_END_TIME:
        if (trace->phase == PHASE_RELEASED)
            return end(trace, hit->time);
        trace->pause.asked = hit->time;
        trace->phase = trace->phase == PHASE_NAMED ? PHASE_ASKED : PHASE_NONE;
        return false;
    case HIT_MARK:
        if (trace->phase == PHASE_NONE)
            note_mark(trace, hit);
        return false;
    case HIT_BEGIN:
        trace->pause =
            (struct jvm_pause){ .asked = hit->time, .operation = trace->next_operation, .count = 1 };
        trace->next_operation = NULL;
        trace->phase = PHASE_ASKED;
        return false;
    case HIT_STATE:
        return note_state(trace, hit->time);
    case HIT_CAUSE:
        if (trace->phase == PHASE_REACHED)
            note_cause(trace, hit);
        return false;
    default:
        trace->phase = PHASE_NONE;
        trace->next_operation = NULL;
        return false;
    }
}
