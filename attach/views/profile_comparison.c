#include "attach/views/profile_comparison.h"

#include <math.h>

#include "attach/base/json_text.h"

/* A folded file has no states, and a side that was only idle would leave nothing to compare with. */
bool profile_sets_idle_apart(const struct profile *profile)
{
    if (profile->totals[SIDE_BASE] == 0)
        return profile->idle[SIDE_MAIN] > 0;
    for (int side = 0; side < 2; side++)
        if (!profile->abouts[side].event || profile->idle[side] == profile->totals[side])
            return false;
    return profile->idle[SIDE_MAIN] + profile->idle[SIDE_BASE] > 0;
}

double profile_counted_total(const struct profile *profile, enum side side)
{
    return profile->totals[side] - (profile_sets_idle_apart(profile) ? profile->idle[side] : 0);
}

bool profile_sides_are_alike(const struct profile *profile)
{
    char *const *events = profile->events;
    return !profile->abouts[SIDE_MAIN].event || !profile->abouts[SIDE_BASE].event ||
           (profile->units[SIDE_MAIN] == UNIT_SAMPLES && profile->units[SIDE_BASE] == UNIT_SAMPLES) ||
           strcmp(events[SIDE_MAIN], events[SIDE_BASE]) == 0;
}

struct comparison profile_compare(const struct profile *profile)
{
    return comparison_of(profile_sides_are_alike(profile) ? profile->basis : BASIS_NONE,
                         &profile->extents[SIDE_BASE], profile_counted_total(profile, SIDE_BASE),
                         &profile->extents[SIDE_MAIN], profile_counted_total(profile, SIDE_MAIN));
}

struct change profile_total_change(const struct profile *profile)
{
    struct comparison comparison = profile_compare(profile);
    return change_of(&comparison, profile_counted_total(profile, SIDE_BASE), comparison.total, 1, 0);
}

static const char *basis_in_words(const struct profile *profile, enum basis basis, char out[TEXT_SIZE])
{
    if (basis == BASIS_SECOND)
        return text_format(out, " in %.2f s", profile->extents[SIDE_MAIN].seconds);
    return profile->abouts[SIDE_MAIN].event && profile->abouts[SIDE_BASE].event ? " per run" : "";
}

const char *profile_change_in_words(const struct profile *profile, char out[TEXT_SIZE])
{
    char basis[TEXT_SIZE];
    struct comparison comparison = profile_compare(profile);
    if (comparison.basis == BASIS_NONE)
        return text_format(out, "%s and %s do not compare, so only shares do", profile->events[SIDE_BASE],
                           profile->events[SIDE_MAIN]);
    struct change change = profile_total_change(profile);
    const char *amounts =
        TEXT("from %.15g to %.15g %ss%s%s", amount_rounded(change.before), change.after,
             profile_unit_name(profile, SIDE_MAIN), basis_in_words(profile, comparison.basis, basis),
             profile_sets_idle_apart(profile) ? ", without idle time" : "");
    int direction = change_direction(&change);
    if (direction == 0)
        return text_format(out, "%+.1f%%, %s; noise can explain up to %.1f%%", change.percent, amounts,
                           fmax(change.noise, fabs(change.percent)));
    return text_format(out, "%s by %.1f%%, %s", direction > 0 ? "grew" : "shrank", fabs(change.percent),
                       amounts);
}

json_t *profile_comparison_json(const struct profile *profile)
{
    static const char *const verdicts[] = { "shrank", "same", "grew" };
    char text[TEXT_SIZE];
    struct comparison comparison = profile_compare(profile);
    struct change change = profile_total_change(profile);
    bool is_alike = comparison.basis != BASIS_NONE;
    const char *per = comparison.basis == BASIS_SECOND ? "second" : "run";
    return json_pack("{ss? sf so so so? so? ss? so}", "per", is_alike ? per : NULL, "scale", comparison.scale,
                     "before", json_amount(change.before), "after", json_amount(change.after), "change",
                     is_alike ? json_real(change.percent) : NULL, "noise",
                     is_alike ? json_real(change.noise) : NULL, "verdict",
                     is_alike ? verdicts[change_direction(&change) + 1] : NULL, "text",
                     json_text(profile_change_in_words(profile, text)));
}
