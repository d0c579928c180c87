#include "attach/views/sample_folding.h"

#include "agent/shared/java_name.h"
#include "attach/base/collections.h"

#define EVENT_NAME_MAX 256

static uint32_t name_with_line(struct folder *folder, const struct frame *frame)
{
    uint64_t key = (uint64_t)frame->number << 32 | frame->line;
    if (hmgeti(folder->line_names, key) < 0) {
        char *name = must_format("%s:%u", frame->name, frame->line);
        hmput(folder->line_names, key, profile_name(folder->profile, name, strlen(name)));
        free(name);
    }
    return hmget(folder->line_names, key);
}

static uint32_t name_of(struct folder *folder, const struct frame *frame)
{
    if (folder->with_lines && frame->line)
        return name_with_line(folder, frame);
    while (arrlenu(folder->names) <= frame->number)
        arrput(folder->names, 0);
    if (!folder->names[frame->number])
        folder->names[frame->number] = 1 + profile_name(folder->profile, frame->name, strlen(frame->name));
    return folder->names[frame->number] - 1;
}

/* Only a new node can bring a new name, and the new nodes are at the leaf's end of the stack. */
static void note_sources(struct folder *folder, const struct sample *sample, size_t new_nodes)
{
    for (size_t i = 0; i < new_nodes && i < arrlenu(sample->frames); i++) {
        uint32_t name = folder->frames[arrlenu(folder->frames) - 1 - i].name;
        if (sample->frames[i].line && hmgeti(folder->profile->sources, name) < 0)
            hmput(folder->profile->sources, name, must_format("%s", sample->frames[i].file));
    }
}

void folder_add(void *context, const struct sample *sample)
{
    struct folder *folder = context;
    if (!sample->is_main_event) {
        folder->other_events++;
        return;
    }
    doubt_add(&folder->profile->doubts[folder->side], sample);
    folder->without_history += sample->ip.is_generated && !sample->history;
    folder->unwalked += (sample->event->sample_type & PERF_SAMPLE_STACK_USER) != 0;
    size_t roots = sample->jvm ? 2 : 1, depth = roots + arrlenu(sample->frames);
    arrsetlen(folder->frames, depth);
    if (sample->jvm)
        folder->frames[0] =
            (struct profile_frame){ profile_name(folder->profile, sample->jvm, strlen(sample->jvm)),
                                    FRAME_OTHER };
    folder->frames[roots - 1] =
        (struct profile_frame){ profile_name(folder->profile, sample->thread, strlen(sample->thread)),
                                FRAME_OTHER };
    for (size_t i = 0; i < arrlenu(sample->frames); i++)
        folder->frames[depth - 1 - i] =
            (struct profile_frame){ name_of(folder, &sample->frames[i]), sample->frames[i].kind,
                                    sample->frames[i].line };
    size_t known = arrlenu(folder->profile->nodes);
    profile_add(folder->profile, folder->side, folder->frames, depth, (double)sample->weight,
                sample->state | (sample->jvm ? GROUP_HAS_JVM : 0), sample->time);
    if (folder->profile->keeps_samples)
        note_sources(folder, sample, arrlenu(folder->profile->nodes) - known);
}

void folder_label(struct folder *folder, const struct recording *recording)
{
    char escaped[EVENT_NAME_MAX + 1];
    escape_name(escaped, EVENT_NAME_MAX, recording->about.event, strlen(recording->about.event), ESCAPE_TEXT);
    folder->profile->events[folder->side] = must_format("%s", escaped);
    folder->profile->units[folder->side] = recording->about.unit;
}

void folder_free(struct folder *folder)
{
    arrfree(folder->names);
    hmfree(folder->line_names);
    arrfree(folder->frames);
}
