#include "attach/store/history/history.h"

#include "agent/shared/clock.h"
#include "attach/base/collections.h"

/* Events wait in a queue in the JVM while their code runs already. Events this close together were queued up
 * behind each other, and the thread that sends them may have taken WAKE_UP_TIME to start on the first. */
#define BACKLOG_GAP (MILLISECOND / 4)
#define WAKE_UP_TIME (20 * MILLISECOND)

/* Where nothing else stood, a load explains earlier samples up to this far back. */
#define LATENESS_MAX (5 * SECOND)

/* A JVM runs before its agent is loaded, and after it has said goodbye. */
#define PROCESS_MARGIN (60 * SECOND)

/* Code is listed in each bucket that it touches, on the first level where those are few. */
#define BUCKETS_PER_CODE_MAX 32
static const unsigned bucket_shifts[] = { 10, 18, 26 };

static uint64_t bucket_key(uint64_t address, size_t level)
{
    return address >> bucket_shifts[level] << 2 | level;
}

static void add_code(struct history *history, struct code code)
{
    size_t level = 0;
    while (level + 1 < COUNT_OF(bucket_shifts) && code.size >> bucket_shifts[level] > BUCKETS_PER_CODE_MAX)
        level++;
    for (uint64_t key = bucket_key(code.start, level); key <= bucket_key(code.start + code.size - 1, level);
         key += 4) {
        uint32_t *numbers = hmget(history->buckets, key);
        arrput(numbers, (uint32_t)arrlen(history->codes));
        hmput(history->buckets, key, numbers);
    }
    arrput(history->codes, code);
}

struct parser {
    struct history *history;
    uint64_t last_event, backlog_start;
    struct {
        uint64_t key;
        uint32_t value;
    } * latest;          /* compiled code, by start address */
    struct symtab stubs; /* each is named by the address of its load */
};

/* Two threads stamp the records, so their order may be a little off. */
static uint64_t note_event(struct parser *parser, uint64_t time)
{
    if (time > parser->last_event && time - parser->last_event > BACKLOG_GAP)
        parser->backlog_start = time;
    if (time > parser->last_event)
        parser->last_event = time;
    return parser->last_event;
}

static void add_stub(struct parser *parser, struct code code)
{
    uint64_t end = code.start + code.size;
    const char *name = (const char *)&code.load;
    symtab_insert_stub(&parser->stubs, code.start, code.size, name, sizeof(code.load), code.load->replayed);
    for (struct span *span = spans_from(&parser->stubs.spans, code.start); span && span->start < end;
         span = span_next(span)) {
        code.start = span->start;
        code.size = span->size;
        if (memcmp(span_root(span)->name, name, sizeof(code.load)) == 0)
            add_code(parser->history, code);
    }
}

static void add_load(struct parser *parser, const struct wire_load *load, uint64_t time)
{
    struct code code = { load, load->start, load->size, note_event(parser, time), UINT64_MAX };
    code.earliest = parser->backlog_start > WAKE_UP_TIME ? parser->backlog_start - WAKE_UP_TIME : 0;
    if (load->kind == CODE_STUB) {
        if (parser->latest)
            (void)hmdel(parser->latest, code.start);
        add_stub(parser, code);
        return;
    }
    symtab_erase(&parser->stubs, code.start, code.size);
    hmput(parser->latest, code.start, (uint32_t)arrlen(parser->history->codes));
    add_code(parser->history, code);
}

static bool take_record(struct parser *parser, const struct wire_head *record)
{
    struct history *history = parser->history;
    const struct wire_load *load = load_of(record);
    uint64_t number = record->size >= sizeof(number) ? *(const uint64_t *)(record + 1) : 0;
    if (load) {
        add_load(parser, load, record->time);
    } else if (record->type == WIRE_UNLOAD) {
        uint64_t time = note_event(parser, record->time);
        struct code *code =
            hmgeti(parser->latest, number) < 0 ? NULL : &history->codes[hmget(parser->latest, number)];
        if (code && code->load->kind == CODE_COMPILED && code->unloaded == UINT64_MAX)
            code->unloaded = time;
    } else if (record->type == WIRE_END && number < END_CUT) {
        history->end = (enum wire_end)number;
    }
    if (record->time > history->ended || (history->end > END_JVM_EXIT && history->end != END_CUT))
        history->ended = record->time;
    return load || record->type != WIRE_LOAD;
}

int history_parse(struct history *history, const char *bytes, size_t size, const char *name,
                  struct error *err)
{
    *history = (struct history){ .bytes = bytes, .size = size, .end = END_CUT };
    int rc = history_read_head(&history->head, HISTORY_MAGIC, HISTORY_VERSION_FIRST, HISTORY_VERSION, bytes,
                               size, name, err);
    if (rc < 0)
        return rc;

    struct parser parser = { .history = history };
    symtab_init(&parser.stubs, SIZE_MAX);
    size_t at = sizeof(history->head);
    history->whole_size = at;
    for (const struct wire_head *record; history->end == END_CUT &&
                                         (record = history_next_record(bytes, size, &at)) &&
                                         take_record(&parser, record);)
        history->whole_size = at;
    for (const struct wire_head *record;
         history->end != END_CUT && (record = history_next_record(bytes, size, &at)) &&
         history_is_invented_name(record);
         history->whole_size = at)
        add_load(&parser, load_of(record), record->time);
    hmfree(parser.latest);
    symtab_clear(&parser.stubs);
    return 0;
}

void history_free(struct history *history)
{
    for (ptrdiff_t i = 0; i < hmlen(history->buckets); i++)
        arrfree(history->buckets[i].value);
    hmfree(history->buckets);
    arrfree(history->codes);
    if (history->best_map)
        symtab_clear(history->best_map);
    free(history->best_map);
    history->best_map = NULL;
}

bool history_covers(const struct history *history, uint64_t time)
{
    if (time < history->head.began)
        return history->head.began - time < PROCESS_MARGIN;
    uint64_t margin = history->end == END_JVM_EXIT ? PROCESS_MARGIN : 0;
    return time <= history->ended || history->end > END_JVM_EXIT || time - history->ended < margin;
}

static bool holds(const struct code *code, uint64_t address)
{
    return address - code->start < code->size;
}

/* Improves on the last code at address that was loaded by time, and on the first that was loaded after.
 * Returns the time before which none of the bucket's later code can have run there. */
static uint64_t search_bucket(struct history *history, const uint32_t *numbers, uint64_t address,
                              uint64_t time, struct code **before, struct code **after)
{
    size_t split = 0;
    for (size_t high = arrlenu(numbers); split < high;) {
        size_t middle = (split + high) / 2;
        if (history->codes[numbers[middle]].loaded <= time)
            split = middle + 1;
        else
            high = middle;
    }
    for (size_t i = split; i-- > 0;) {
        struct code *code = &history->codes[numbers[i]];
        if (holds(code, address) && (!*before || code > *before))
            *before = code;
        if (holds(code, address))
            break;
    }
    for (size_t i = split; i < arrlenu(numbers); i++) {
        struct code *code = &history->codes[numbers[i]];
        if (holds(code, address) && (!*after || code < *after))
            *after = code;
        if (holds(code, address) || (!code->load->replayed && code->loaded - time > LATENESS_MAX))
            return code->earliest;
    }
    return UINT64_MAX;
}

static bool is_same_code(const struct wire_load *a, const struct wire_load *b)
{
    struct load_method one = load_root(a), other = load_root(b);
    return a->start == b->start && strcmp(one.name, other.name) == 0 &&
           strcmp(one.descriptor, other.descriptor) == 0;
}

static uint64_t earlier(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

struct code *history_find(struct history *history, uint64_t address, uint64_t time)
{
    uint64_t until;
    return history_find_until(history, address, time, &until);
}

struct code *history_find_until(struct history *history, uint64_t address, uint64_t time, uint64_t *until)
{
    *until = time;
    /* Once the history has broken off, new code may stand anywhere. Invented addresses are never reused. */
    uint64_t known_until =
        history->end > END_JVM_EXIT && address < INVENTED_START ? history->ended : UINT64_MAX;
    if (time > known_until)
        return NULL;
    struct code *before = NULL, *after = NULL;
    uint64_t next_code = UINT64_MAX;
    for (size_t level = 0; level < COUNT_OF(bucket_shifts); level++) {
        uint64_t key = bucket_key(address, level);
        const uint32_t *numbers = hmget(history->buckets, key);
        if (numbers)
            next_code = earlier(next_code, search_bucket(history, numbers, address, time, &before, &after));
    }
    if (!before || time > before->unloaded)
        return after && (after->load->replayed || after->loaded - time <= LATENESS_MAX) ? after : NULL;
    if (time < next_code)
        *until = earlier(earlier(known_until, before->unloaded), next_code - 1);
    if (!after || after->load->replayed || time < after->earliest || is_same_code(before->load, after->load))
        return before;
    /* Blobs that get freed are the compilers' scratch space, where nothing runs. */
    if (before->load->kind == CODE_STUB)
        return after;
    /* If the unload was stuck in the same backlog as the load, either code may have been running. */
    return before->unloaded < after->earliest + WAKE_UP_TIME ? before : NULL;
}
