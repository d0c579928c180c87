#include "tests/native_memory/recording.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "agent/shared/clock.h"

#ifdef __aarch64__
#define PC_REGISTER 32
#else
#define PC_REGISTER 8
#endif

#define MARKER_SIZE ((size_t)(64 << 20) + 1)

void fail_at(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    _exit(1);
}

static bool receive(int socket, struct wire_head *head, void *payload)
{
    if (recv(socket, head, sizeof(*head), MSG_WAITALL) != sizeof(*head))
        return false;
    ssize_t size = (ssize_t)(wire_record_size(head->size) - sizeof(*head));
    REQUIRE(head->size <= sizeof(struct wire_native_sample) + NATIVE_STACK_MAX);
    return recv(socket, payload, (size_t)size, MSG_WAITALL) == size;
}

static void hear_sample(struct recording *recording, const struct wire_native_sample *sample, size_t size)
{
    REQUIRE(sample->id == recording->count + 1 && sample->id <= SAMPLES_MAX);
    REQUIRE(size == sizeof(*sample) + sample->stack_size && sample->stack_size >= sizeof(uint64_t));
    struct heard_sample *heard = &recording->samples[recording->count];
    *heard = (struct heard_sample){
        .size = sample->size,
        .weight = native_sample_weight(sample->size, sample->interval),
        .function = sample->function,
        .pc = sample->registers[PC_REGISTER],
        .stack_size = sample->stack_size,
        .tid = sample->tid,
    };
    memcpy(heard->thread, sample->thread, sizeof(heard->thread));
    recording->count++;
}

static void hear_frees(struct recording *recording, const struct wire_native_free *frees, size_t size)
{
    for (size_t i = 0; i < size / sizeof(*frees); i++) {
        REQUIRE(frees[i].id - 1 < recording->count && !recording->samples[frees[i].id - 1].is_freed);
        recording->samples[frees[i].id - 1].is_freed = true;
    }
}

static void *read_records(void *context)
{
    struct recording *recording = context;
    uint64_t payload[(sizeof(struct wire_native_sample) + NATIVE_STACK_MAX) / sizeof(uint64_t)];
    for (struct wire_head head; recording->end == END_CUT && receive(recording->socket, &head, payload);) {
        if (head.type == WIRE_NATIVE_SAMPLE)
            hear_sample(recording, (const void *)payload, head.size);
        else if (head.type == WIRE_NATIVE_FREES)
            hear_frees(recording, (const void *)payload, head.size);
        else if (head.type == WIRE_NATIVE_LOST)
            recording->lost += ((const struct wire_native_lost *)payload)->samples;
        else if (head.type == WIRE_END)
            recording->end = (int)payload[0];
    }
    return NULL;
}

static int ask(struct recording *recording, const char *agent, const char *interval)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = "reply" };
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    REQUIRE(bind(listener, (struct sockaddr *)&address, sizeof(address)) == 0 && listen(listener, 1) == 0);

    void *library = dlopen(agent, RTLD_NOW);
    REQUIRE(library);
    int (*on_attach)(void *vm, char *options, void *reserved);
    *(void **)&on_attach = dlsym(library, "Agent_OnAttach");
    char options[64];
    snprintf(options, sizeof(options), "nativemem=%s,reply=%s", interval, address.sun_path);
    on_attach(NULL, options, NULL); /* with any use of the JVM, this would crash */

    recording->socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    close(listener);
    unlink(address.sun_path);
    struct wire_head head;
    REQUIRE(receive(recording->socket, &head, &recording->status) && head.type == WIRE_STATUS);
    if (recording->status.error)
        close(recording->socket);
    return recording->status.error;
}

int recording_start(struct recording *recording, const char *agent, const char *interval)
{
    *recording = (struct recording){ .end = END_CUT };
    while (ask(recording, agent, interval) == EAGAIN)
        clock_sleep(MILLISECOND);
    if (recording->status.error)
        return recording->status.error;
    recording->samples = mmap(NULL, SAMPLES_MAX * sizeof(*recording->samples), PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 4 * NATIVE_STACK_MAX);
    REQUIRE(pthread_create(&recording->reader, &attributes, read_records, recording) == 0);
    pthread_attr_destroy(&attributes);
    return 0;
}

/* A round sends its samples in no order. The second marker shows that the first one's round is over. */
void recording_await_round(struct recording *recording)
{
    for (int marker = 0; marker < 2;) {
        size_t seen = recording->count;
        void *volatile block = malloc(MARKER_SIZE);
        bool was_heard = false;
        for (int tries = 0; !was_heard && tries < 200; tries++) {
            clock_sleep(MILLISECOND);
            for (; seen < recording->count; seen++)
                was_heard |= recording->samples[seen].size == MARKER_SIZE;
        }
        free(block);
        marker += was_heard;
    }
}

void recording_stop(struct recording *recording)
{
    shutdown(recording->socket, SHUT_WR);
    pthread_join(recording->reader, NULL);
    close(recording->socket);
    REQUIRE(recording->end == END_FINISHED);
}

uint64_t recording_leaked_bytes(const struct recording *recording, uint64_t size)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < recording->count; i++)
        if (recording->samples[i].size == size && !recording->samples[i].is_freed)
            bytes += recording->samples[i].weight;
    return bytes;
}

const struct heard_sample *recording_leak(const struct recording *recording, uint64_t size)
{
    for (size_t i = recording->count; i-- > 0;)
        if (recording->samples[i].size == size && !recording->samples[i].is_freed)
            return &recording->samples[i];
    return NULL;
}
