/* Where a view's samples come from: a file, or a recording that is made first. */
#pragma once

#include "attach/cli/recording_run.h"
#include "attach/cli/selection_options.h"

#define TAKES_SAMPLES (TAKES_RECORDING | TAKES_FILTERS | TAKES(OPTION_INPUT))

struct sample_input {
    const struct arguments *arguments;
    const char *path;
    bool records;
    struct selection_options selection;
    struct recording_run run;
};

/* Exits on misuse. Call sample_input_end in any case. */
struct sample_input sample_input_of(const struct arguments *arguments);

/* Fails for an input that is no recording or directory, such as folded stacks. consequence follows "so". */
int sample_input_require_recording(const struct sample_input *input, const char *consequence,
                                   const char *remedy, struct error *err);

/* Records first, if the user asked for that. Returns an exit status. */
int sample_input_pass(struct sample_input *input, const struct sample_sink *sink);

int sample_input_read(const char *path, const struct selection_options *selection,
                      const struct sample_sink *sink, struct error *err);

/* Likewise, from a recording that is open. */
int sample_input_select(struct recording *recording, const struct selection_options *selection,
                        const struct sample_sink *sink, struct error *err);

/* Says that it holds no samples. Returns an exit status. */
int sample_input_report_empty(const struct sample_input *input);

/* Waits for a launched command. Returns its status if that is not 0, and otherwise status. */
int sample_input_end(struct sample_input *input, int status);
