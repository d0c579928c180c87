/* The fields of perf's records. Where they lie follows from each event's attr. Records are aligned to 8. */
#pragma once

#include <sys/types.h>

#include "attach/os/symbols/elf_file.h"
#include "attach/perf/header.h"

#define PERF_RECORD_SIZE_MAX 65528

/* Pointers lead into the record; only its owner may write through them. */
struct perf_sample {
    const struct perf_event_attr *attr;
    pid_t pid, tid;
    uint64_t time;
    uint64_t period;  /* how many events it stands for; nanoseconds for a clock */
    uint64_t address; /* that the event is about; 0 if absent */
    bool in_kernel;
    uint64_t *stored_period; /* NULL if absent */
    uint64_t *ip;            /* NULL if absent */
    uint64_t *chain; /* leaf first, with PERF_CONTEXT_ markers; its length stands before it. NULL if absent */
    size_t chain_size;

    /* The user's registers and stack take up [user_part, user_part_end). */
    const uint64_t *user_part, *user_part_end;
    const uint64_t *registers; /* those of attr->sample_regs_user; NULL unless of a 64-bit process */
    const char *stack;
    size_t stack_size;
};

bool perf_parse_sample(struct perf_header *header, const struct perf_event_header *record,
                       struct perf_sample *sample);

static inline bool perf_is_context(uint64_t address)
{
    return address >= (uint64_t)PERF_CONTEXT_MAX;
}

/* Goes through the addresses of a sample's stack, leaf first: its chain, or else its ip. */
struct perf_stack {
    uint64_t *address; /* the current one */
    bool in_kernel;
    bool is_caller; /* a return address */
    uint64_t *next, *end;
};

static inline struct perf_stack perf_stack_of(const struct perf_sample *sample)
{
    bool has_chain = sample->chain_size > 1;
    uint64_t *first = has_chain ? sample->chain : sample->ip;
    return (struct perf_stack){ NULL, sample->in_kernel, false, first,
                                first ? first + (has_chain ? sample->chain_size : 1) : NULL };
}

static inline bool perf_stack_next(struct perf_stack *stack)
{
    stack->is_caller = stack->address != NULL;
    for (; stack->next != stack->end && perf_is_context(*stack->next); stack->next++) {
        stack->in_kernel = *stack->next == (uint64_t)PERF_CONTEXT_KERNEL;
        stack->is_caller = false;
    }
    stack->address = stack->next != stack->end ? stack->next++ : NULL;
    return stack->address != NULL;
}

/* Whether its periods are nanoseconds of CPU time. */
static inline bool perf_is_clock(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
}

/* A copy of a sample's record without the room that its stack did not fill. The caller frees it. */
struct perf_event_header *perf_copy_sample(const struct perf_event_header *record,
                                           const struct perf_sample *sample);

/* The time of a record that is not a sample; 0 if it has none. */
uint64_t perf_record_time(struct perf_header *header, const struct perf_event_header *record);

/* The size of what ends each such record of this event. */
size_t perf_trailer_size(const struct perf_event_attr *attr);

struct perf_mapping {
    pid_t pid;
    uint64_t start, end, offset;
    const char *path;
    uint64_t inode;     /* 0 if the record has none */
    bool generated;     /* perf takes its names from a map file */
    struct build_id id; /* in place of the inode, after `perf record --buildid-mmap` */
};

/* False unless record tells of executable memory in a process. */
bool perf_parse_mapping(const struct perf_event_header *record, struct perf_mapping *mapping);

/* Likewise for the kernel's own text. Its path is KERNEL_FILE and the name of the symbol at offset. */
bool perf_parse_kernel_mapping(const struct perf_event_header *record, struct perf_mapping *mapping);

/* Copies a record that perf_parse_mapping took into out (PERF_RECORD_SIZE_MAX bytes), with this pid, range
 * and path. With a new path it no longer says which file that is. */
bool perf_alter_mapping(const struct perf_event_header *record, const struct perf_mapping *mapping,
                        struct perf_event_header *out);

struct perf_task {
    uint32_t pid, parent_pid, tid, parent_tid;
};

/* NULL unless record is of this type: PERF_RECORD_FORK or PERF_RECORD_EXIT. */
const struct perf_task *perf_parse_task(const struct perf_event_header *record, uint32_t type);

/* NULL unless record names a thread. */
const char *perf_parse_thread_name(const struct perf_event_header *record, pid_t *tid);

/* The number of records that the kernel dropped, or 0 if record tells of none. */
uint64_t perf_parse_lost(const struct perf_event_header *record);
