#include "attach/diagnosis/new_callers.h"

#include "attach/base/collections.h"
#include "attach/diagnosis/culprits.h"

#define SHARE_MIN 0.6
#define SHARE_GROWTH 5
#define CALM_LOOKS_MIN 6 /* fewer can miss a common caller by chance */

static double calm_ms_of(const struct caller *caller, const struct calm_time *calm)
{
    double ms = caller->total;
    for (size_t i = 0; i < calm->period_count; i++)
        ms -= time_series_sum(&caller->series, calm->periods[i]).ms;
    return ms;
}

/* A common method can also reach the backend by other ways, which are other spots. */
static double calm_share_of(const struct study *study, const char *method, const struct calm_time *calm)
{
    double ms = 0, all = 0;
    for (size_t i = 0; i < study->spot_count; i++) {
        struct caller *callers = study->spots[i]->callers;
        const struct caller *caller = callers ? hmgetp_null(callers, method) : NULL;
        ms += caller ? calm_ms_of(caller, calm) : 0;
        all += calm_ms_of(&study->spots[i]->any_caller, calm);
    }
    return all >= 1 ? ms / all : 1;
}

const char *new_caller(const struct study *study, struct window window, const struct calm_time *calm)
{
    double all = 0;
    for (size_t i = 0; i < study->spot_count; i++)
        all += time_series_sum(&study->spots[i]->any_caller.series, window).ms;
    if (all < 1 || calm->measure.amount.looks < CALM_LOOKS_MIN)
        return NULL;
    const struct spot *spot = heaviest_spot(study->spots, study->spot_count, window);
    const struct caller *outermost = NULL;
    for (size_t i = 0; spot && i < hmlenu(spot->callers); i++) {
        const struct caller *caller = &spot->callers[i];
        double share = time_series_sum(&caller->series, window).ms / all;
        if (share >= SHARE_MIN && (!outermost || caller->distance > outermost->distance) &&
            share >= SHARE_GROWTH * calm_share_of(study, caller->key, calm))
            outermost = caller;
    }
    return outermost ? outermost->key : NULL;
}
