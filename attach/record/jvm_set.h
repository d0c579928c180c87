/* The JVMs under recording, as they come and go. */
#pragma once

#include "attach/record/recorder_state.h"

/* Takes over jvm, and channel, which is -1 for a JVM whose agent sends no code. The result has a history in
 * the current recording unless *rc is a failure, and goes to jvm_set_add or recorded_jvm_free. */
struct recorded_jvm *jvm_set_prepare(struct recorder *recorder, const struct jvm *jvm, int channel, int *rc,
                                     struct error *err);

/* Once it is settled how its code is followed. Takes over recorded, unless it fails. */
int jvm_set_add(struct recorder *recorder, struct recorded_jvm *recorded, struct error *err);

/* Call it once the time is fixed up to which samples are taken, and before they are. */
void jvm_set_note_deaths(struct recorder *recorder);

/* Each round: lets go of those that are over. */
void jvm_set_retire(struct recorder *recorder);

/* Called about twice a second. */
void jvm_set_tick(struct recorder *recorder);

/* Lets all go. */
void jvm_set_clear(struct recorder *recorder);
