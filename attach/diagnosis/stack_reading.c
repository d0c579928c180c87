#include "attach/diagnosis/stack_reading.h"

#include <fnmatch.h>
#include <string.h>

#include "attach/base/collections.h"
#include "attach/events/waits/causes/method_roles.h"
#include "attach/hotspot/code/load_record.h"

enum trait {
    IS_KNOWN = 1 << 0,
    OF_JDK = 1 << 1,
    IS_GENERATED = 1 << 2,
    OF_LIBRARY = 1 << 3,
    IS_ENTRY = 1 << 4,
    SERVES_REQUEST = 1 << 5,
    RUNS_TIMER = 1 << 6,
    RUNS_TASK = 1 << 7,
    SLEEPS = 1 << 8,
    TAKES_PERMIT = 1 << 9,
    CALLS_SERVER = 1 << 10,
    COLLECTS = 1 << 11,
    LOADS_CLASS = 1 << 12,
    AWAITS_WORK = 1 << 13,
    IS_JSP = 1 << 14,
    TAKES_FROM_QUEUE = 1 << 15,
    ACCEPTS = 1 << 16,
};

#define PATTERNS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static const struct {
    enum trait trait;
    const char *const *patterns;
} rules[] = {
    { OF_JDK, PATTERNS("java.*", "javax.*", "jdk.*", "sun.*", "com.sun.*") },
    { IS_GENERATED, PATTERNS("Interpreter", "*$$Lambda*", "*.access$*", "*$Proxy[0-9]*", "*CGLIB$$*") },
    { OF_LIBRARY,
      PATTERNS("org.apache.*", "jakarta.*", "org.springframework.*", "org.eclipse.*", "org.glassfish.*",
               "org.jboss.*", "org.xnio.*", "io.undertow.*", "io.netty.*", "io.vertx.*", "io.quarkus.*",
               "io.micronaut.*", "io.helidon.*", "io.grpc.*", "io.micrometer.*", "io.opentelemetry.*",
               "io.github.resilience4j.*", "reactor.*", "io.reactivex.*", "akka.*", "scala.*", "kotlin.*",
               "kotlinx.*", "clojure.*", "groovy.*", "org.codehaus.*", "com.zaxxer.*", "com.mchange.*",
               "com.alibaba.druid.*", "org.hibernate.*", "org.jooq.*", "org.mybatis.*", "com.mysql.*",
               "org.mariadb.*", "org.postgresql.*", "oracle.*", "com.microsoft.sqlserver.*", "org.h2.*",
               "org.hsqldb.*", "org.sqlite.*", "com.mongodb.*", "com.datastax.*", "redis.clients.*",
               "io.lettuce.*", "com.rabbitmq.*", "org.elasticsearch.*", "okhttp3.*", "okio.*", "feign.*",
               "retrofit2.*", "com.amazonaws.*", "software.amazon.*", "com.google.common.*",
               "com.google.gson.*", "com.google.protobuf.*", "com.github.benmanes.*", "com.fasterxml.*",
               "org.bouncycastle.*", "ch.qos.logback.*", "org.slf4j.*") },
    { IS_JSP, PATTERNS("org.apache.jsp.*") },
    { IS_ENTRY, PATTERNS("*.run", "*.call", "*.main", "*.lambda$*") },
    { SERVES_REQUEST, PATTERNS("*Servlet.service", "*.doFilter", "*.CoyoteAdapter.service",
                               "*.jetty.server.Server.handle", "*.Connectors.executeRootHandler",
                               "*.ServerCalls$*.onHalfClose", "io.helidon.webserver.*.route") },
    { RUNS_TIMER, PATTERNS("*$ScheduledFutureTask.run", "java.util.TimerThread.*") },
    { RUNS_TASK, PATTERNS("*.channelRead") },
    { TAKES_PERMIT,
      PATTERNS("java.util.concurrent.Semaphore.*cquire*", "*Queue.put", "*Queue.offer", "*Deque.put*") },
    { TAKES_FROM_QUEUE, PATTERNS("*Queue.take", "*Queue.poll", "*Deque.take*", "*Deque.poll*") },
    /* These clients leave the socket to another thread, and wait for that. */
    { CALLS_SERVER, PATTERNS("jdk.internal.net.http.HttpClientImpl.send", "okhttp3.*.Http2Stream.waitForIo",
                             "io.grpc.stub.ClientCalls.blocking*", "io.lettuce.*.await*") },
    { ACCEPTS, PATTERNS("java.net.ServerSocket.*ccept", "sun.nio.ch.*.accept") },
    { LOADS_CLASS, PATTERNS("*.loadClass", "*.<clinit>") },
};

static uint32_t traits_of_role(enum method_role role)
{
    switch (role) {
    case ROLE_RUNS_TASK:
        return RUNS_TASK;
    case ROLE_SLEEP:
        return SLEEPS;
    case ROLE_COLLECTION:
        return COLLECTS;
    case ROLE_BORROW:
        return TAKES_PERMIT;
    case ROLE_AWAITS_WORK:
        return AWAITS_WORK;
    default:
        return 0;
    }
}

static uint32_t traits_of(const char *name)
{
    uint32_t traits = IS_KNOWN | traits_of_role(method_role_of(name));
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        for (const char *const *pattern = rules[i].patterns; *pattern; pattern++)
            if (fnmatch(*pattern, name, 0) == 0)
                traits |= rules[i].trait;
    return traits & IS_JSP ? traits & ~(uint32_t)OF_LIBRARY : traits;
}

static struct known_name *find_name(struct stack_reader *reader, const char *text)
{
    if (!reader->names)
        sh_new_arena(reader->names);
    ptrdiff_t index = shgeti(reader->names, text);
    if (index < 0)
        index = shputi(reader->names, text, 0);
    return &reader->names[index];
}

const char *stack_reader_intern(struct stack_reader *reader, const char *text)
{
    return text ? find_name(reader, text)->key : NULL;
}

static struct known_name learn(struct stack_reader *reader, const struct frame *frame)
{
    while (arrlenu(reader->by_number) <= frame->number)
        arrput(reader->by_number, (struct known_name){ 0 });
    struct known_name *name = find_name(reader, frame->name);
    if (!name->value) {
        char *plain = must_strndup(frame->name, frame_plain_size(frame));
        name->value = traits_of(plain);
        free(plain);
    }
    return reader->by_number[frame->number] = *name;
}

static inline struct known_name know(struct stack_reader *reader, const struct frame *frame)
{
    bool is_known = frame->number < arrlenu(reader->by_number) && reader->by_number[frame->number].key;
    return is_known ? reader->by_number[frame->number] : learn(reader, frame);
}

static const char *read_pinning_method(struct stack_reader *reader, const char *marker)
{
    if (strncmp(marker, PINNED_BY, strlen(PINNED_BY)) != 0)
        return strcmp(marker, PINNED) == 0 ? stack_reader_intern(reader, PINNED) : NULL;
    const char *start = marker + strlen(PINNED_BY);
    char *method = must_strndup(start, strcspn(start, "]"));
    const char *interned = stack_reader_intern(reader, method);
    free(method);
    return interned;
}

struct reading {
    uint32_t traits;       /* of all frames */
    uint32_t inner_traits; /* of those up to the application's innermost one */
    size_t depth;
    bool has_own_code;
};

static inline void add_method(struct place *place, struct reading *reading, struct known_name name)
{
    reading->traits |= name.value;
    if (!place->own)
        reading->inner_traits |= name.value;
    if (name.value & (OF_JDK | IS_GENERATED))
        return;
    reading->depth += !(name.value & IS_ENTRY);
    if (!place->method)
        place->method = name.key;
    if (name.value & OF_LIBRARY)
        return;
    reading->has_own_code = true;
    if (!place->own)
        place->own = name.key;
    else if (!place->caller && name.key != place->own)
        place->caller = name.key;
}

static enum activity activity_of_other_wait(const struct place *place, const struct reading *reading)
{
    uint32_t traits = reading->inner_traits;
    if (traits & SLEEPS)
        return ACTIVITY_SLEEP;
    /* A request does not take work from a queue, so what it takes there is a pooled resource. */
    if (traits & TAKES_PERMIT || (traits & TAKES_FROM_QUEUE && place->duty == DUTY_REQUEST))
        return ACTIVITY_PERMIT;
    return traits & CALLS_SERVER ? ACTIVITY_NETWORK : ACTIVITY_RESULT;
}

/* A thread that waits at the base of its own loop paces itself, or waits for its next piece of work. */
static bool is_rest(const struct place *place, const struct reading *reading, enum activity activity)
{
    if (place->duty == DUTY_REQUEST || activity == ACTIVITY_DISK)
        return false;
    /* Threads take turns at a listening socket, and at the lock of their pool's queue. */
    if (activity == ACTIVITY_LOCK)
        return reading->inner_traits & ACCEPTS || (reading->traits & AWAITS_WORK && !reading->has_own_code);
    if (!place->method)
        return true;
    bool paces = activity == ACTIVITY_SLEEP || activity == ACTIVITY_RESULT;
    return place->duty != DUTY_TASK && reading->depth <= (size_t)paces;
}

static enum activity activity_of(const struct place *place, const struct reading *reading,
                                 enum sample_state state)
{
    static const enum activity by_state[STATE_COUNT] = {
        [STATE_RUNNING] = ACTIVITY_RUNNING,     [STATE_CPU_QUEUE] = ACTIVITY_CPU_QUEUE,
        [STATE_LOCK] = ACTIVITY_LOCK,           [STATE_NETWORK] = ACTIVITY_NETWORK,
        [STATE_DISK] = ACTIVITY_DISK,           [STATE_PAUSE] = ACTIVITY_PAUSED,
        [STATE_THROTTLED] = ACTIVITY_THROTTLED, [STATE_IDLE] = ACTIVITY_REST,
        [STATE_PINNED] = ACTIVITY_PINNED,       [STATE_CARRIER_QUEUE] = ACTIVITY_CARRIER_QUEUE,
    };
    enum activity activity =
        state == STATE_OTHER_WAIT ? activity_of_other_wait(place, reading) : by_state[state];
    return activity_is_wait(activity) && is_rest(place, reading, activity) ? ACTIVITY_REST : activity;
}

struct place stack_reader_read(struct stack_reader *reader, const struct frame *frames,
                               enum sample_state state, bool is_virtual)
{
    struct place place = { 0 };
    struct reading reading = { 0 };
    for (size_t i = 0; i < arrlenu(frames); i++) {
        if (frame_kind_is_java(frames[i].kind))
            add_method(&place, &reading, know(reader, &frames[i]));
        else if (frames[i].kind == FRAME_CLASS && state == STATE_LOCK)
            place.lock_class = know(reader, &frames[i]).key;
        else if (frames[i].kind == FRAME_OTHER && is_virtual && !place.pinned_by)
            place.pinned_by = read_pinning_method(reader, frames[i].name);
    }
    if (!place.own)
        place.own = place.method;
    place.duty = reading.traits & SERVES_REQUEST            ? DUTY_REQUEST
                 : reading.traits & RUNS_TIMER              ? DUTY_TIMER
                 : reading.traits & RUNS_TASK || is_virtual ? DUTY_TASK
                                                            : DUTY_LOOP;
    place.is_deep = reading.depth >= 2;
    place.collects = reading.traits & COLLECTS;
    place.loads_classes = reading.traits & LOADS_CLASS;
    place.activity = activity_of(&place, &reading, state);
    return place;
}

struct call_path stack_reader_read_path(struct stack_reader *reader, const struct frame *frames)
{
    struct call_path path = { 0 };
    size_t count = 0;
    for (size_t i = 0; i < arrlenu(frames) && count < CALL_PATH_MAX; i++) {
        if (!frame_kind_is_java(frames[i].kind))
            continue;
        struct known_name name = know(reader, &frames[i]);
        bool is_new = !(name.value & (OF_JDK | IS_GENERATED | OF_LIBRARY));
        for (size_t j = 0; is_new && j < count; j++)
            is_new = path.methods[j] != name.key;
        if (is_new)
            path.methods[count++] = name.key;
    }
    return path;
}

void stack_reader_forget(struct stack_reader *reader)
{
    arrfree(reader->by_number);
}

void stack_reader_free(struct stack_reader *reader)
{
    stack_reader_forget(reader);
    shfree(reader->names);
}
