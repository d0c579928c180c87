#include "attach/cli/jfr_output.h"

#include <malloc.h>

#include "attach/base/waiting.h"
#include "attach/cli/console.h"
#include "attach/views/jfr/jfr.h"

#define OWN_MAPPING_SIZE (128 << 10)

int jfr_output_write(struct sample_input *input, const char *path)
{
    char selection[TEXT_SIZE];
    struct error err;
    if (sample_input_require_recording(input,
                                       "it cannot become JFR: folded stacks have no times and no events",
                                       "give the recording, or name the output .html", &err) < 0)
        return conclude(err.code, &err);
    /* The file grows while the input is read, and an interrupt must not leave a part of it behind. */
    if (!input->records)
        catch_interrupts();
    /* By itself, glibc would raise this after the first segment, and then keep the later ones' large blocks.
     */
    mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_SIZE);
    input->selection.takes_each_event = input->selection.is_any_event_enough = !input->selection.event;
    struct jfr *jfr =
        jfr_create(path, selection_options_in_words(input->arguments, selection), JFR_CHUNK_SIZE);
    const struct sample_sink sink = jfr_sink(jfr);
    int status = sample_input_pass(input, &sink);
    if (status == 0 && !jfr_has_samples(jfr))
        status = sample_input_report_empty(input);
    if (status == 0)
        status = conclude(jfr_finish(jfr, &err), &err);
    jfr_free(jfr);
    return status;
}
