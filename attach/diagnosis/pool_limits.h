/* Decides when a pool's time in one place is a problem. A healthy service waits for its database too, so a
 * steady wait counts only above fixed thresholds. A period counts if it is several times worse than the rest
 * of the recording, by more than higher load, chance or warm-up can explain. */
#pragma once

#include "attach/diagnosis/pool_study.h"

#define LOST_MS_MIN 1000 /* and twice that for waits, of which there are fewer samples */

/* How many threads a finding needs, on average. */
double study_least_threads(const struct study *study);

/* Another pool serves requests, and this one does not. */
bool study_is_background(const struct study *study);

/* A healthy service spends most of its time in these too, so that only their length or growth tells. */
bool study_is_ordinary_wait(const struct study *study);

/* The pool's CPU time stands for the work that it has done: more load raises both that and its waits. */
double study_work(const struct study *study, const struct measure *measure);

/* Whether the time in window is a problem, whatever the rest of the recording is like. */
bool study_is_bad_in_itself(const struct study *study, const struct measure *measure, struct window window);

/* Whether it is a problem, given the time outside all such periods. */
bool study_differs(const struct study *study, struct window window, const struct calm_time *calm);
