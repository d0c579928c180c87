/* Keeps the distances between samples random, and tells the mean of each, which a sample's weight needs.
 *
 * HotSpot makes a distance by multiplying its interval with a factor that should be random and exponential.
 * But each new thread seeds the JVM's one generator with its own address, and malloc hands out the same few
 * addresses again and again. So while threads come and go there are only a few factors: a short thread is
 * never sampled, or always at the same allocation. The agent then makes the interval itself random and
 * exponential, anew after each use. Whatever the factor, the distance is exponential again, and its mean is
 * the factor times the mean interval.
 *
 * All but the first function run on the application's threads, and take no lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Before a recording's first event. interval is the JVM's. Returns 0 or -ENOMEM. */
int distances_begin(uint64_t interval, int jdk);

/* From the next event on, the mean is the recording's interval, halved this often: at most 7 times. */
void distances_shorten(unsigned halvings);

/* seed is that of vm_sampler_seed, and allocated the thread's counter. */
void distances_thread_started(uint32_t seed, uint64_t allocated);
void distances_thread_ended(void);

/* For each of the JVM's samples. Returns the mean of the distance that ended in this object, or 0 if the JVM
 * would have sampled any object. allocated includes the object, and is 0 if the JVM's counter is unknown. */
uint32_t distances_take_sample(uint64_t size, uint64_t allocated, bool is_carrier);

/* One more bit for the calling thread: that the reader has missed its start. */
void distances_set_unannounced(bool is_unannounced);
bool distances_is_unannounced(void);
