#include "attach/views/sample_folding.h"

#include "agent/shared/java_name.h"
#include "attach/base/collections.h"

#define EVENT_NAME_MAX 256

static uint32_t name_of(struct folder *folder, const struct frame *frame)
{
    while (arrlenu(folder->names) <= frame->number)
        arrput(folder->names, 0);
    if (!folder->names[frame->number])
        folder->names[frame->number] = 1 + profile_name(folder->profile, frame->name, strlen(frame->name));
    return folder->names[frame->number] - 1;
}

void folder_add(void *context, const struct sample *sample)
{
    struct folder *folder = context;
    if (!sample->is_main_event) {
        folder->other_events++;
        return;
    }
    folder->without_history += sample->ip.is_generated && !sample->history;
    folder->unwalked += (sample->event->sample_type & PERF_SAMPLE_STACK_USER) != 0;
    size_t depth = arrlenu(sample->frames);
    arrsetlen(folder->frames, depth + 1);
    folder->frames[0] =
        (struct profile_frame){ profile_name(folder->profile, sample->thread, strlen(sample->thread)),
                                FRAME_OTHER };
    for (size_t i = 0; i < depth; i++)
        folder->frames[depth - i] =
            (struct profile_frame){ name_of(folder, &sample->frames[i]), sample->frames[i].kind };
    profile_add(folder->profile, folder->side, folder->frames, depth + 1, (double)sample->weight);
}

void folder_label(struct folder *folder, const struct recording *recording)
{
    char *event = recording_event(recording, &folder->profile->units[folder->side]),
         escaped[EVENT_NAME_MAX + 1];
    escape_name(escaped, EVENT_NAME_MAX, event, strlen(event), ESCAPE_TEXT);
    folder->profile->events[folder->side] = must_format("%s", escaped);
    free(event);
}

void folder_free(struct folder *folder)
{
    arrfree(folder->names);
    arrfree(folder->frames);
}
