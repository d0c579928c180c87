#include "attach/views/holder_sums.h"

#include "attach/base/collections.h"
#include "attach/views/name_kind.h"
#include "attach/views/profile_pools.h"

/* The innermost method outside the JDK, or else the innermost one, or else the leaf. */
static const char *method_of(const struct frame *frames)
{
    const char *innermost = NULL;
    for (size_t i = 0; i < arrlenu(frames); i++) {
        if (!frame_kind_is_java(frames[i].kind) || strcmp(frames[i].name, "Interpreter") == 0)
            continue;
        if (!name_is_of_jdk(frames[i].name))
            return frames[i].name;
        innermost = innermost ? innermost : frames[i].name;
    }
    return innermost ? innermost : arrlen(frames) > 0 ? frames->name : NO_STACK;
}

struct holder_key holder_key_of(struct profile *profile, const struct sample *sample)
{
    const struct holder *holder = sample_holder(sample);
    const char *thread = holder ? holder->thread : "[unknown]";
    struct holder_key key = { profile_thread_name(profile, thread, thread_id_is_virtual(sample->holder_id)),
                              .state = STATE_COUNT };
    if (holder) {
        const char *method = method_of(holder->frames);
        key.method = profile_name(profile, method, strlen(method));
        key.state = holder->state;
    }
    return key;
}

void holder_sums_add(struct profile *profile, const struct sample *sample)
{
    struct holder_key key = holder_key_of(profile, sample);
    double before = hmget(profile->holders, key);
    hmput(profile->holders, key, before + (double)sample->weight);
}

static int compare_sums(const void *a, const void *b)
{
    const struct holder_sum *first = a, *second = b;
    int order = COMPARE(second->value, first->value);
    return order ? order : memcmp(&first->key, &second->key, sizeof(first->key));
}

struct holder_sum *holder_sums_sorted(const struct profile *profile)
{
    struct holder_sum *sums = NULL;
    for (size_t i = 0; i < hmlenu(profile->holders); i++)
        arrput(sums, profile->holders[i]);
    if (arrlen(sums) == 1 && sums->key.state == STATE_COUNT)
        arrfree(sums);
    arrsort(sums, compare_sums);
    return sums;
}
