/* Each function of the allocator, and what a sample says. */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "tests/native_memory/cases.h"

#define FORMS_MAX 16

/* Each form makes two blocks, and frees one. Nothing is allocated after the frees, so no reuse of an address
 * can cover up one that was missed. */
static void check_forms(void *(*make)(int form, size_t size),
                        void (*release)(int form, void *block, size_t size), int count)
{
    struct recording recording;
    void *kept[FORMS_MAX], *freed[FORMS_MAX];
    REQUIRE(recording_start(&recording, agent_path(), INTERVAL) == 0);
    for (int form = 0; form < count; form++)
        REQUIRE((kept[form] = make(form, SIZE(form))) && (freed[form] = make(form, SIZE(FORMS_MAX + form))));
    recording_await_round(&recording);
    for (int form = 0; form < count; form++) {
        REQUIRE(recording_leak(&recording, SIZE(FORMS_MAX + form)));
        release(form, freed[form], SIZE(FORMS_MAX + form));
    }
    recording_stop(&recording);
    for (int form = 0; form < count; form++) {
        REQUIRE(recording_leaked_bytes(&recording, SIZE(form)) == SIZE(form));
        REQUIRE(!recording_leak(&recording, SIZE(FORMS_MAX + form)));
        release(form, kept[form], SIZE(form));
    }
}

enum {
    MALLOC,
    CALLOC,
    REALLOC,
    REALLOCARRAY,
    POSIX_MEMALIGN,
    ALIGNED_ALLOC,
    MEMALIGN,
    VALLOC,
    STRDUP,
    FAMILY_COUNT
};

static void *make_in_c(int form, size_t size)
{
    static char text[SIZE((size_t)2 * FORMS_MAX)];
    void *block = NULL;
    switch (form) {
    case MALLOC:
        return malloc(size);
    case CALLOC:
        return calloc(size / 8, 8);
    case REALLOC:
        return realloc(malloc(SIZE((size_t)2 * FORMS_MAX)), size);
    case REALLOCARRAY:
        return reallocarray(NULL, 8, size / 8);
    case POSIX_MEMALIGN:
        return posix_memalign(&block, 64, size) == 0 ? block : NULL;
    case ALIGNED_ALLOC:
        return aligned_alloc(4096, size);
    case MEMALIGN:
        return memalign(128, size);
    case VALLOC:
        return valloc(size);
    default:
        memset(text, 'x', size - 1);
        text[size - 1] = '\0';
        return strdup(text);
    }
}

static void release_in_c(int form, void *block, size_t size)
{
    (void)form;
    (void)size;
    free(block);
}

void check_family(void)
{
    check_forms(make_in_c, release_in_c, FAMILY_COUNT);
}

void check_realloc(void)
{
    struct recording recording;
    volatile size_t too_much = PTRDIFF_MAX / 2, nothing = 0;
    REQUIRE(recording_start(&recording, agent_path(), INTERVAL) == 0);
    void *(*volatile resize)(void *, size_t) = realloc;
    void *stays = malloc(SIZE(0)), *freed_later = malloc(SIZE(1)), *moved = malloc(SIZE(2)),
         *emptied = malloc(SIZE(3));
    char *line = malloc(SIZE(4));
    recording_await_round(&recording);

    /* libc itself replaces this block. */
    static char text[SIZE(5)];
    memset(text, 'x', sizeof(text));
    FILE *file = fmemopen(text, sizeof(text), "r");
    size_t room = SIZE(4);
    REQUIRE(getline(&line, &room, file) == sizeof(text));
    fclose(file);

    errno = 0;
    REQUIRE(!resize(stays, too_much) && errno == ENOMEM);
    REQUIRE(!resize(freed_later, too_much));
    errno = EDOM;
    void *small = malloc(SIZE(6));
    REQUIRE(small && (errno == EDOM || errno == ENOMEM)); /* glibc may have tried brk */
    moved = resize(moved, SIZE(7));
    // NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): a realloc to 0 bytes is the case under test
    free(resize(emptied, nothing));
    free(freed_later);
    recording_stop(&recording);
    REQUIRE(recording_leak(&recording, SIZE(0)) && recording_leak(&recording, SIZE(7)));
    for (int gone = 1; gone <= 4; gone++)
        REQUIRE(!recording_leak(&recording, SIZE(gone)));
    free(stays);
    free(moved);
    free(small);
    free(line);
}

void check_operators(void)
{
    void *library = dlopen(beside("liboperators.so"), RTLD_LAZY);
    REQUIRE(library);
    check_forms(function_of(library, "new_in_form"), function_of(library, "delete_in_form"), 12);

    struct recording recording;
    REQUIRE(recording_start(&recording, agent_path(), INTERVAL) == 0);
    REQUIRE(((bool (*)(void))function_of(library, "catches_bad_alloc"))());
    recording_stop(&recording);
}

struct entry_points {
    const char *make, *release;
    bool is_sized;
};

static const struct entry_points jemalloc_forms[] = { { "mallocx", "dallocx" },
                                                      { "mallocx", "sdallocx", true } };
static const struct entry_points tcmalloc_forms[] = { { "tc_malloc", "tc_free" },
                                                      { "tc_new", "tc_delete_sized", true } };
static const struct entry_points *own_forms;

static void *make_by_name(int form, size_t size)
{
    return ((void *(*)(size_t, int))function_of(RTLD_DEFAULT, own_forms[form].make))(size, 0);
}

static void release_by_name(int form, void *block, size_t size)
{
    void (*release)(void *, size_t, int) = function_of(RTLD_DEFAULT, own_forms[form].release);
    release(block, own_forms[form].is_sized ? size : 0, 0);
}

void check_own_entry_points(void)
{
    own_forms = dlsym(RTLD_DEFAULT, "mallocx") ? jemalloc_forms : tcmalloc_forms;
    check_forms(make_by_name, release_by_name, 2);
}

#define BRIEF_THREADS 2000
#define BLOCKS_PER_THREAD 25
#define LEAK_SIZE 1000

static void *leak_a_little(void *blocks)
{
    for (int i = 0; i < BLOCKS_PER_THREAD; i++) {
        free(malloc(LEAK_SIZE + 1));
        ((void **)blocks)[i] = malloc(LEAK_SIZE);
    }
    return NULL;
}

/* No thread lives for a whole interval. Some 760 samples have a standard error of 3.6%. */
void check_small_blocks(void)
{
    static void *blocks[BRIEF_THREADS][BLOCKS_PER_THREAD];
    struct recording recording;
    REQUIRE(recording_start(&recording, agent_path(), INTERVAL) == 0);
    for (int i = 0; i < BRIEF_THREADS; i++) {
        pthread_t thread;
        REQUIRE(pthread_create(&thread, NULL, leak_a_little, blocks[i]) == 0 &&
                pthread_join(thread, NULL) == 0);
        if (i % 200 == 0)
            recording_await_round(&recording);
    }
    recording_stop(&recording);
    double share = (double)recording_leaked_bytes(&recording, LEAK_SIZE) /
                   (BRIEF_THREADS * BLOCKS_PER_THREAD * LEAK_SIZE);
    REQUIRE(share > 0.7 && share < 1.3);
    REQUIRE(!recording_leak(&recording, LEAK_SIZE + 1) && recording.lost == 0);
}

#define SMALL_STACK_SIZE ((size_t)128 << 10)
#define FRAME_SIZE ((size_t)20 << 10)

static void *volatile last_block;
static pid_t named_tid;

static void *allocate_in_named_thread(void *unused)
{
    volatile char frame[FRAME_SIZE];
    prctl(PR_SET_NAME, "leaker", 0, 0, 0);
    named_tid = gettid();
    last_block = malloc(SIZE(0));
    frame[0] = 0;
    return frame[0] ? NULL : unused;
}

__attribute__((noinline)) static char allocate_deep(void)
{
    volatile char frame[2 * NATIVE_STACK_MAX];
    frame[0] = 0;
    last_block = malloc(SIZE(1));
    return frame[0];
}

static void allocate_in_handler(int signal)
{
    (void)signal;
    last_block = malloc(SIZE(2)); // NOLINT(bugprone-signal-handler): the signal is raised by this thread
}

/* The signal stack lies between two pages that cannot be read. */
static void allocate_on_signal_stack(void)
{
    size_t page = (size_t)getpagesize();
    char *memory = mmap(NULL, SMALL_STACK_SIZE + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(mprotect(memory + page, SMALL_STACK_SIZE, PROT_READ | PROT_WRITE) == 0);
    REQUIRE(sigaltstack(&(stack_t){ .ss_sp = memory + page, .ss_size = SMALL_STACK_SIZE }, NULL) == 0);
    sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = allocate_in_handler, .sa_flags = SA_ONSTACK },
              NULL);
    raise(SIGUSR1);
}

void check_stacks(void)
{
    struct recording recording;
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SMALL_STACK_SIZE);
    REQUIRE(recording_start(&recording, agent_path(), INTERVAL) == 0);
    REQUIRE(pthread_create(&thread, &attributes, allocate_in_named_thread, NULL) == 0);
    pthread_join(thread, NULL);
    allocate_deep();
    allocate_on_signal_stack();
    recording_stop(&recording);

    const struct heard_sample *sample = recording_leak(&recording, SIZE(0));
    REQUIRE(sample && sample->tid == named_tid && strcmp(sample->thread, "leaker") == 0);
    REQUIRE(sample->function == (uintptr_t)function_of(RTLD_DEFAULT, "malloc"));
    REQUIRE(sample->pc - (uintptr_t)allocate_in_named_thread < 256);
    REQUIRE(sample->stack_size > FRAME_SIZE && sample->stack_size < SMALL_STACK_SIZE);
    REQUIRE((sample = recording_leak(&recording, SIZE(1))) && sample->stack_size == NATIVE_STACK_MAX);
    REQUIRE((sample = recording_leak(&recording, SIZE(2))) && sample->stack_size <= 4096);
}
