/* From the TARGET on the command line to an open JVM, within --timeout. */
#pragma once

#include "attach/cli/arguments.h"
#include "attach/client/agent_call.h"
#include "attach/hotspot/jvm.h"

#define NO_TARGET "say which JVM, by its pid, main class or jar (`perf-java list` shows them)"

/* Says why and exits if there is no such JVM. Until target_done, the command ends at its deadline even if the
 * JVM's files block. */
void target_open(const struct arguments *arguments, struct jvm *jvm);

/* Likewise for the operand with this index, except that it returns a failure. */
int target_open_one(const struct arguments *arguments, size_t index, struct jvm *jvm, struct error *err);

/* Starts --timeout anew, for a command that attaches more than once. */
void target_renew(const struct arguments *arguments, struct jvm *jvm);

/* Sets a deadline this many nanoseconds from now. */
void target_allow(struct jvm *jvm, uint64_t time);

/* For a command that goes on for long after it has attached. */
void target_done(void);

/* For one that only has its output left to write. A pager may hold that up for as long as it likes, and a
 * signal ends the command at once. */
void target_release(void);

/* Exits on misuse. */
enum agent_choice target_agent_choice(const struct arguments *arguments);
