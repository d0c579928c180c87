/* The JVMs under recording, as they come and go. */
#pragma once

#include "attach/record/run.h"

/* Before sampling begins: takes in the attached JVMs. */
void roster_open(struct run *run);

/* Lets all go. */
void roster_close(struct run *run);

/* NULL for any other process. */
struct recorded_jvm *roster_find(struct run *run, const struct perf_sample *sample);

void roster_accept_agents(struct run *run);

/* Call it once the time is fixed up to which samples are taken, and before they are. */
void roster_note_deaths(struct run *run);

/* Each round: lets go of those that are over, and takes in new ones. */
void roster_update(struct run *run);

/* Called about twice a second. */
void roster_tick(struct run *run);

bool roster_has_ended(const struct run *run);
