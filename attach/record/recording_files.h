/* Begins, publishes and ends the files of the recorder's current recording, as its output asks. */
#pragma once

#include "attach/record/recorder_state.h"

/* For the first recording, once sampling has begun. After a failure that the output can wait out, the
 * recorder goes on, to no file. */
int recording_files_start(struct recorder *recorder, struct error *err);

void recording_files_add_jvm(struct recorder *recorder, struct recorded_jvm *recorded);

/* Tells the output of the progress. Called about twice a second, once the histories have been flushed. */
void recording_files_tick(struct recorder *recorder);

/* Between two rounds of samples, so that none is lost or counted twice: ends the current recording and begins
 * the next, if the output says so. All samples before drained have been taken. */
void recording_files_turn(struct recorder *recorder, uint64_t drained);

/* Notes what has kept native frames from their names, and ends the samples' file and the timeline. */
void recording_files_end_samples(struct recorder *recorder);

/* Once all its files have ended: gives the current recording to the output, with its description. */
void recording_files_hand_over(struct recorder *recorder);

/* rc is the result of a write. The first failure that the output does not wait out ends the recording early.
 */
void recording_files_note_write(struct recorder *recorder, int rc);
