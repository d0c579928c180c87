#include "attach/views/pprof.h"

#include <errno.h>
#include <unistd.h>
#include <zlib.h>

#include "agent/shared/clock.h"
#include "agent/shared/java_name.h"
#include "attach/base/collections.h"
#include "attach/query/doubt.h"
#include "attach/query/thread_pools.h"
#include "attach/views/stable_name.h"

/* The numbers of the fields, by message. */
enum {
    SAMPLE_TYPE = 1,
    SAMPLE,
    MAPPING,
    LOCATION,
    FUNCTION,
    STRING,
    START = 9,
    DURATION,
    PERIOD_TYPE,
    PERIOD,
    COMMENT
};
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_INLINE_FRAMES = 10 };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4 };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };

/* Sequences are interned an element at a time: each link has the id of the sequence before it, or 0. An id is
 * an index plus one. */
struct link {
    uint64_t before, item;
};

struct sequence {
    struct link key;
    bool value; /* it is whole, and not only the beginning of another */
};

struct stack {
    const char *thread; /* as the pools have it */
    uint64_t locations, pid, process, container, state;
};

struct pprof {
    char *message; /* all but the samples */
    struct {
        char *key;
        bool value;
    } * strings;
    struct {
        const char *key; /* a text that keeps its address */
        uint64_t value;
    } * known_strings, *known_names;
    struct sequence *functions, *locations, *chains;
    struct summed_stack {
        struct stack key;
        uint64_t weight, time;
        uint64_t thread; /* its string, from pprof_end on */
    } * stacks;
    struct thread_pools pools;
    enum count_unit unit;
    bool has_states;
    struct doubt doubt;
    uint64_t period;
    uint64_t thread_key, pid_key, process_key, container_key, state_key, states[2], wait_key,
        waits[STATE_COUNT];
};

static void put_varint(char **out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        arrput(*out, (char)(value | 0x80));
    arrput(*out, (char)value);
}

static void put_number(char **out, unsigned field, uint64_t value)
{
    put_varint(out, field << 3);
    put_varint(out, value);
}

static void put_bytes(char **out, unsigned field, const char *bytes, size_t size)
{
    put_varint(out, field << 3 | 2);
    put_varint(out, size);
    append_bytes(out, bytes, size);
}

/* Frees message. */
static void put_message(char **out, unsigned field, char *message)
{
    put_bytes(out, field, message, arrlenu(message));
    arrfree(message);
}

/* A type and its unit, a label's key and text, or a function and a line: each has the fields 1 and 2. */
static void put_pair(char **out, unsigned field, uint64_t first, uint64_t second)
{
    char *pair = NULL;
    put_number(&pair, 1, first);
    put_number(&pair, 2, second);
    put_message(out, field, pair);
}

static uint64_t string_of(struct pprof *pprof, const char *text)
{
    char escaped[JAVA_NAME_MAX + 1];
    size_t size = escape_name(escaped, JAVA_NAME_MAX, text, strlen(text), ESCAPE_TEXT);
    if (shgeti(pprof->strings, escaped) < 0) {
        shput(pprof->strings, escaped, true);
        put_bytes(&pprof->message, STRING, escaped, size);
    }
    return (uint64_t)shgeti(pprof->strings, escaped);
}

/* Any pprof file may come to be compared with another, so its names are the stable ones. */
static uint64_t name_of(struct pprof *pprof, const char *name)
{
    ptrdiff_t index = hmgeti(pprof->known_names, name);
    if (index >= 0)
        return pprof->known_names[index].value;
    char *stable = must_format("%s", name);
    make_name_stable(stable);
    uint64_t string = string_of(pprof, stable);
    free(stable);
    hmput(pprof->known_names, name, string);
    return string;
}

static uint64_t known_string_of(struct pprof *pprof, const char *text)
{
    ptrdiff_t index = hmgeti(pprof->known_strings, text);
    if (index >= 0)
        return pprof->known_strings[index].value;
    uint64_t string = string_of(pprof, text);
    hmput(pprof->known_strings, text, string);
    return string;
}

static uint64_t intern(struct sequence **sequences, uint64_t before, uint64_t item)
{
    struct link link = { before, item };
    ptrdiff_t index = hmgeti(*sequences, link);
    if (index < 0)
        hmput(*sequences, link, false);
    return index < 0 ? hmlenu(*sequences) : (uint64_t)index + 1;
}

static bool is_new(struct sequence *sequences, uint64_t id)
{
    bool was_whole = sequences[id - 1].value;
    sequences[id - 1].value = true;
    return !was_whole;
}

/* Without a system name, pprof does not try to demangle or shorten the name. */
static uint64_t function_of(struct pprof *pprof, const struct frame *frame)
{
    uint64_t name = name_of(pprof, frame->name), file = known_string_of(pprof, frame->file);
    uint64_t id = intern(&pprof->functions, name, file);
    if (is_new(pprof->functions, id)) {
        char *function = NULL;
        put_number(&function, FUNCTION_ID, id);
        put_number(&function, FUNCTION_NAME, name);
        put_number(&function, FUNCTION_FILE, file);
        put_message(&pprof->message, FUNCTION, function);
    }
    return id;
}

/* The frames of one site, innermost first, as pprof has inlining too. */
static uint64_t location_of(struct pprof *pprof, const struct frame *frames, size_t count)
{
    uint64_t id = 0;
    for (size_t i = 0; i < count; i++)
        id = intern(&pprof->locations, id, function_of(pprof, &frames[i]) << 32 | frames[i].line);
    if (is_new(pprof->locations, id)) {
        char *location = NULL;
        put_number(&location, LOCATION_ID, id);
        put_number(&location, LOCATION_MAPPING, 1);
        for (size_t i = 0; i < count; i++)
            put_pair(&location, LOCATION_LINE, function_of(pprof, &frames[i]), frames[i].line);
        put_message(&pprof->message, LOCATION, location);
    }
    return id;
}

struct pprof *pprof_create(void)
{
    struct pprof *pprof = must_calloc(1, sizeof(*pprof));
    sh_new_arena(pprof->strings);
    string_of(pprof, "");
    pprof->thread_key = string_of(pprof, "thread");
    pprof->pid_key = string_of(pprof, "pid");
    pprof->process_key = string_of(pprof, "process");
    pprof->container_key = string_of(pprof, "container");
    pprof->state_key = string_of(pprof, "state");
    pprof->states[false] = string_of(pprof, "running");
    pprof->states[true] = string_of(pprof, "waiting");
    pprof->wait_key = string_of(pprof, "wait");
    static const char *const kinds[STATE_COUNT] = {
        [STATE_CPU_QUEUE] = "cpu",        [STATE_LOCK] = "lock", [STATE_OTHER_WAIT] = "other",
        [STATE_NETWORK] = "network",      [STATE_DISK] = "disk", [STATE_PAUSE] = "pause",
        [STATE_THROTTLED] = "quota",      [STATE_IDLE] = "idle", [STATE_PINNED] = "pinned",
        [STATE_CARRIER_QUEUE] = "carrier"
    };
    for (size_t state = STATE_RUNNING + 1; state < STATE_COUNT; state++)
        pprof->waits[state] = string_of(pprof, kinds[state]);
    return pprof;
}

void pprof_free(struct pprof *pprof)
{
    arrfree(pprof->message);
    shfree(pprof->strings);
    hmfree(pprof->known_strings);
    hmfree(pprof->known_names);
    hmfree(pprof->functions);
    hmfree(pprof->locations);
    hmfree(pprof->chains);
    hmfree(pprof->stacks);
    thread_pools_free(&pprof->pools);
    free(pprof);
}

void pprof_begin(void *context, const struct recording *recording)
{
    struct pprof *pprof = context;
    pprof->unit = recording->about.unit;
    pprof->has_states = strcmp(recording->about.event, event_type_name(EVENT_WALL)) == 0;
}

static void add_to_sum(struct summed_stack **stacks, struct summed_stack part)
{
    if (hmgeti(*stacks, part.key) < 0)
        hmputs(*stacks, (struct summed_stack){ part.key });
    struct summed_stack *sum = hmgetp(*stacks, part.key);
    sum->weight += part.weight;
    sum->time += part.time;
}

void pprof_add(void *context, const struct sample *sample)
{
    struct pprof *pprof = context;
    doubt_add(&pprof->doubt, sample);
    struct stack stack = { thread_pools_add(&pprof->pools, sample->thread, thread_id_is_virtual(sample->tid)),
                           0, string_of(pprof, TEXT("%d", sample->pid)), .state = sample->state };
    if (sample->process) {
        stack.process = known_string_of(pprof, sample->process->main);
        stack.container = known_string_of(pprof, sample->process->container);
    }
    const struct frame *frame = sample->frames + arrlen(sample->frames);
    for (size_t i = frame ? arrlenu(sample->sites) : 0; i-- > 0;) {
        frame -= sample->sites[i].frame_count;
        stack.locations =
            intern(&pprof->chains, stack.locations, location_of(pprof, frame, sample->sites[i].frame_count));
    }
    pprof->period = sample->period;
    add_to_sum(&pprof->stacks, (struct summed_stack){ stack, sample->weight, sample->period });
}

void pprof_forget(void *context)
{
    struct pprof *pprof = context;
    hmfree(pprof->known_strings);
    hmfree(pprof->known_names);
}

/* With the names that Go's own profiles have, by which other tools know them. */
static void put_types(struct pprof *pprof, const struct about *about)
{
    const char *space =
        about->event && event_type_named(about->event) == EVENT_ALLOC ? "alloc_space" : "inuse_space";
    const char *name = about->unit == UNIT_SAMPLES                       ? "cpu"
                       : about->unit == UNIT_BYTES                       ? space
                       : about->unit == UNIT_EVENTS || pprof->has_states ? about->event
                                                                         : "delay";
    const char *unit = about->unit == UNIT_BYTES    ? "bytes"
                       : about->unit == UNIT_EVENTS ? "count"
                                                    : "nanoseconds";
    if (about->unit == UNIT_SAMPLES)
        put_pair(&pprof->message, SAMPLE_TYPE, string_of(pprof, "samples"), string_of(pprof, "count"));
    uint64_t type = string_of(pprof, name), unit_string = string_of(pprof, unit);
    put_pair(&pprof->message, SAMPLE_TYPE, type, unit_string);
    put_pair(&pprof->message, PERIOD_TYPE, about->unit == UNIT_BYTES ? string_of(pprof, "space") : type,
             unit_string);
    put_number(&pprof->message, PERIOD, about->unit == UNIT_SAMPLES ? pprof->period : 1);
}

/* Some threads came before their pool was large. */
static void merge_pools(struct pprof *pprof)
{
    struct summed_stack *merged = NULL;
    for (size_t i = 0; i < hmlenu(pprof->stacks); i++) {
        struct summed_stack part = pprof->stacks[i];
        part.key.thread = thread_pools_final_name(&pprof->pools, part.key.thread);
        add_to_sum(&merged, part);
    }
    for (size_t i = 0; i < hmlenu(merged); i++)
        merged[i].thread = known_string_of(pprof, merged[i].key.thread);
    hmfree(pprof->stacks);
    pprof->stacks = merged;
}

void pprof_end(void *context, const struct recording *recording)
{
    struct pprof *pprof = context;
    const struct about *about = &recording->about;
    const struct selection *selection = &recording->selection;
    uint64_t from = selection->from > about->start ? selection->from : about->start,
             to = selection->to && selection->to < about->end ? selection->to : about->end;
    merge_pools(pprof);
    put_types(pprof, about);
    if (about->start_of_day)
        put_number(&pprof->message, START, (uint64_t)about->start_of_day + from - about->start);
    put_number(&pprof->message, DURATION, to - from);
    char doubt[TEXT_SIZE];
    if (*doubt_in_words(pprof->doubt, doubt))
        put_number(&pprof->message, COMMENT, string_of(pprof, doubt));
    for (size_t i = 0; i < arrlenu(about->caveats); i++)
        put_number(&pprof->message, COMMENT, string_of(pprof, about->caveats[i]));
    char *mapping = NULL; /* says that all is named already */
    put_number(&mapping, MAPPING_ID, 1);
    put_number(&mapping, MAPPING_FILE,
               string_of(pprof, arrlen(about->jvms) == 1 && *about->jvms->main ? about->jvms->main : "java"));
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
        put_number(&mapping, field, true);
    put_message(&pprof->message, MAPPING, mapping);
}

bool pprof_is_empty(const struct pprof *pprof)
{
    return !pprof->stacks;
}

static char *sample_of(const struct pprof *pprof, const struct summed_stack *sum)
{
    char *sample = NULL, *locations = NULL, *values = NULL, *field = NULL;
    for (uint64_t id = sum->key.locations; id; id = pprof->chains[id - 1].key.before)
        put_varint(&locations, pprof->chains[id - 1].key.item);
    put_message(&sample, SAMPLE_LOCATIONS, locations);
    put_varint(&values, pprof->unit == UNIT_MILLISECONDS ? sum->weight * MILLISECOND : sum->weight);
    if (pprof->unit == UNIT_SAMPLES)
        put_varint(&values, sum->time);
    put_message(&sample, SAMPLE_VALUES, values);
    put_pair(&sample, SAMPLE_LABEL, pprof->thread_key, sum->thread);
    put_pair(&sample, SAMPLE_LABEL, pprof->pid_key, sum->key.pid);
    if (sum->key.process)
        put_pair(&sample, SAMPLE_LABEL, pprof->process_key, sum->key.process);
    if (sum->key.container)
        put_pair(&sample, SAMPLE_LABEL, pprof->container_key, sum->key.container);
    if (pprof->has_states)
        put_pair(&sample, SAMPLE_LABEL, pprof->state_key, pprof->states[sum->key.state != STATE_RUNNING]);
    if (pprof->has_states && sum->key.state != STATE_RUNNING)
        put_pair(&sample, SAMPLE_LABEL, pprof->wait_key, pprof->waits[sum->key.state]);
    put_message(&field, SAMPLE, sample);
    return field;
}

int pprof_write(const struct pprof *pprof, int fd)
{
    gzFile file = gzdopen(dup(fd), "wb");
    bool is_whole = file && gzfwrite(pprof->message, arrlenu(pprof->message), 1, file) == 1;
    for (size_t i = 0; is_whole && i < hmlenu(pprof->stacks); i++) {
        char *field = sample_of(pprof, &pprof->stacks[i]);
        is_whole = gzfwrite(field, arrlenu(field), 1, file) == 1;
        arrfree(field);
    }
    int rc = is_whole ? 0 : -errno;
    return gzclose(file) == Z_OK || rc < 0 ? rc : -errno;
}
