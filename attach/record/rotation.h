/* Ends one segment and begins the next, between two rounds of samples, so that none is lost or counted twice.
 */
#pragma once

#include "attach/record/run.h"

/* Sets recorder->rotation, and makes the first segment its current recording. */
int rotation_open(struct recorder *recorder, struct error *err);
void rotation_close(struct recorder *recorder);

/* The process that it waits for itself, or 0. */
pid_t rotation_child(const struct recorder *recorder);

/* Once the first segment has its files. */
void rotation_begin(struct run *run);

/* After each round. All samples before drained have been taken. */
void rotation_turn(struct run *run, uint64_t drained);

/* Called about twice a second, once the histories have been flushed. */
void rotation_tick(struct run *run);

/* Once the last segment's files are complete. */
void rotation_end(struct run *run);
