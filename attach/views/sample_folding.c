#include "attach/views/sample_folding.h"

#include "attach/base/collections.h"
#include "attach/recording/samples.h"

struct folder {
    struct profile *profile;
    struct profile_frame *frames; /* an stb array, root first */
    struct {
        const char *key;
        uint32_t value;
    } * names; /* by the address of their text */
};

static void add_frame(struct folder *folder, const char *name, enum frame_kind kind)
{
    ptrdiff_t known = hmgeti(folder->names, name);
    uint32_t number =
        known < 0 ? profile_name(folder->profile, name, strlen(name)) : folder->names[known].value;
    if (known < 0)
        hmput(folder->names, name, number);
    arrput(folder->frames, ((struct profile_frame){ number, kind }));
}

static void fold(struct folder *folder, enum side side, const struct sample *sample)
{
    arrclear(folder->frames);
    add_frame(folder, sample->thread, FRAME_OTHER);
    for (size_t i = arrlenu(sample->frames); i-- > 0;)
        add_frame(folder, sample->frames[i].name, sample->frames[i].kind);
    profile_add(folder->profile, side, folder->frames, arrlenu(folder->frames), (double)sample->weight);
}

/* A hybrid processor has the same event once for each kind of core, which the high half of config names. */
static bool is_first_event(const struct recording *recording, const struct perf_event_attr *attr)
{
    const struct perf_event_attr *first = &recording->perf.header.events[0].attr;
    return attr->type == first->type && (uint32_t)attr->config == (uint32_t)first->config;
}

int fold_samples(struct profile *profile, enum side side, struct recording *recording,
                 struct folding_notes *notes, struct error *err)
{
    struct folder folder = { profile };
    struct samples *samples = samples_open(recording);
    *notes = (struct folding_notes){ 0 };
    int rc = samples_name_frames(samples, err);
    for (const struct sample *sample; rc == 0 && (sample = samples_next(samples));) {
        if (!is_first_event(recording, sample->event)) {
            notes->other_events++;
            continue;
        }
        notes->without_history += sample->ip.is_generated && !sample->history;
        fold(&folder, side, sample);
    }
    samples_close(samples);
    hmfree(folder.names);
    arrfree(folder.frames);
    return rc;
}
