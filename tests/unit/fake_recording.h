/* Writes the recording "perf.data", of one JVM, and opens it. Times are in milliseconds. */
#pragma once

#include "attach/store/raw_sample.h"
#include "attach/store/recording.h"

#define FAKE_PID 4242
#define FAKE_CODE_CACHE_START 0x1000
#define FAKE_CODE_CACHE_END 0x9000

uint64_t fake_ms(unsigned time);

/* Before it begins: samples get that register, as from `perf record -g` on aarch64, and FAKE_WEIGHT after it.
 */
#define FAKE_WEIGHT 77
void fake_link_register(uint64_t value);

/* Its one thread, FAKE_PID, is called "main". */
void fake_recording_begin(void);

/* Instead of that: the recording is of wall, and takes only fake_wait's samples. */
void fake_wall_recording_begin(void);

/* Fills in the event and the pid. */
void fake_wait(struct raw_sample sample);
struct time_span fake_span(unsigned from, unsigned to);

/* Initializes the chain of a sample or a holder, leaf first. */
#define FAKE_CHAIN(...)                                                                                      \
    .chain = (uint64_t[]){ (uint64_t)PERF_CONTEXT_USER, __VA_ARGS__ },                                       \
    .chain_size = 1 + sizeof((uint64_t[]){ __VA_ARGS__ }) / 8

/* 0x100 bytes of C2 code, each holding its offset. With a callee, that is inlined at [0x10, 0x20), from line
 * 7 of Callee.java; the bytes before are line 3 of Root.java. */
void fake_method(unsigned time, uint64_t start, const char *name, const char *callee);
void fake_unload(unsigned time, uint64_t start);
void fake_replayed_stub(uint64_t start, uint32_t size, const char *name);
uint64_t fake_marker(const char *name);
uint64_t fake_class(const char *name);

/* A function of 0x100 bytes, first sampled at this time. */
void fake_native(unsigned time, uint64_t start, const char *name, const char *path);

void fake_thread_start(unsigned time, pid_t tid);
void fake_thread_name(unsigned time, pid_t tid, const char *name);
void fake_loss(uint64_t count);

/* The addresses of the user's stack, leaf first. */
#define fake_sample(time, tid, ...)                                                                          \
    fake_sample_of(time, tid, (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }) / 8)
void fake_sample_of(unsigned time, pid_t tid, const uint64_t *addresses, size_t count);

/* These fill in the pid if it is 0. Their times are as from fake_ms. */
void fake_pause(struct jvm_pause pause);
void fake_reading(struct gauge_reading reading);

/* Stays open until the test ends. */
struct recording *fake_recording_open(void);
