/* The options that choose among a recording's samples. */
#pragma once

#include "attach/cli/arguments.h"
#include "attach/query/moment.h"
#include "attach/query/segment_reader.h"
#include "attach/store/recording.h"

#define TAKES_FILTERS                                                                                        \
    (TAKES(OPTION_FROM) | TAKES(OPTION_TO) | TAKES(OPTION_THREAD) | TAKES(OPTION_JVM) | TAKES(OPTION_WITH) | \
     TAKES(OPTION_WITHOUT) | TAKES(OPTION_LONGER_THAN) | TAKES(OPTION_SIGNATURES))
#define TAKES_SELECTION (TAKES_FILTERS | TAKES(OPTION_EVENT))

/* All zero chooses all. */
struct selection_options {
    struct moment from, to;
    regex_t *thread;
    pid_t jvm;
    struct frame_filter *frames;
    struct long_waits *long_waits;
    const char *event;
    const char *preferred_event; /* without an event: it is taken if the recording has it */
    bool takes_each_event;       /* the event is only the main one */
    bool is_any_event_enough;    /* with takes_each_event: the main one may have no sample in the selection */
    bool takes_perf_events;      /* without an event: all, if none of them is one of our own */
    bool with_signatures;
    bool is_of_base;
    bool may_be_empty; /* it is no failure if they choose none of the samples of an event that exists */
};

/* Exits on misuse. is_recording: -e then says what to record. */
struct selection_options selection_options_of(const struct arguments *arguments, bool is_recording);
void selection_options_free(struct selection_options *options);

/* Likewise, one end of a range. All zero if the option is not given. */
struct moment selection_options_moment(const struct arguments *arguments, enum option_id option);

/* Whether they choose by anything that folded stacks do not have. */
bool selection_options_need_recording(const struct selection_options *options);
bool selection_options_choose_all(const struct selection_options *options);

/* Whether they take each sample of recording once, as it is stored. */
bool selection_options_take_all(const struct selection_options *options, const struct recording *recording);

/* As in "from 2, threads matching http", not escaped; "" if they leave out no sample of the event. */
const char *selection_options_in_words(const struct arguments *arguments, char out[TEXT_SIZE]);

/* options must outlive recording. Fails, with what the recording does hold, if they choose no sample.
 * Says which other events it holds. */
int selection_options_apply(const struct selection_options *options, struct recording *recording,
                            struct error *err);

/* The same for a directory, where only reading it tells whether they choose any. */
int selection_options_apply_to_segments(const struct selection_options *options,
                                        struct segment_reader *reader, struct error *err);
