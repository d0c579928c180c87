#include "attach/diagnosis/comparison.h"

#include <math.h>

/* In percent. Views print one decimal. */
#define CHANGE_MIN 0.1

static enum basis basis_of(enum basis wanted, const struct extent *base, const struct extent *other)
{
    if (wanted == BASIS_NONE)
        return wanted;
    if (base->seconds <= 0 || other->seconds <= 0)
        return BASIS_RUN;
    if (wanted != BASIS_AUTO)
        return wanted;
    /* A job that has become twice as slow runs twice as long, and looks unchanged in each second. */
    return base->ends_with_jvms && other->ends_with_jvms ? BASIS_RUN : BASIS_SECOND;
}

struct comparison comparison_of(enum basis wanted, const struct extent *base, double base_total,
                                const struct extent *other, double total)
{
    enum basis basis = basis_of(wanted, base, other);
    double scale = base->period > 0 && other->period > 0 ? base->period / other->period : 1;
    if (basis == BASIS_SECOND)
        scale *= other->seconds / base->seconds;
    if (basis == BASIS_NONE)
        scale = total / base_total;
    return (struct comparison){
        basis, scale, base_total * scale, total, fmax(base->grain, 1) * scale, fmax(other->grain, 1)
    };
}

/* A normal variable passes this many standard deviations less often than once in 400 times the candidates.
 * It is 3.0 for one of them, and 4.8 for a thousand. */
static double deviations_for(size_t candidates)
{
    return sqrt(2 * log(100 * fmax((double)candidates, 1)));
}

struct change change_of(const struct comparison *comparison, double before, double after, size_t candidates,
                        double unproved)
{
    double base_grain = comparison->base_grain, grain = comparison->grain;
    before *= comparison->scale;
    /* Samples arrive by chance, so an amount's variance is its mean times the grain. If nothing has changed,
     * both sides have one mean, of which the side with the finer grain tells more. So a method that a short
     * base has missed does not count as new. */
    double mean = (before * grain + after * base_grain) / (base_grain + grain);
    /* A few coarse samples stray further than a normal variable. The skew allows for that, as Bernstein's
     * inequality does. */
    double deviations = deviations_for(candidates),
           skew = deviations * deviations * fabs(grain - base_grain) / 6;
    double noise = skew + hypot(skew, deviations * sqrt(mean * (base_grain + grain))) + unproved;
    return (struct change){ before, after, 100 * (after - before) / comparison->base_total,
                            100 * noise / comparison->base_total };
}

int change_direction(const struct change *change)
{
    double size = fabs(change->percent);
    return size <= change->noise || size < CHANGE_MIN ? 0 : change->percent > 0 ? 1 : -1;
}

bool change_exceeds(const struct change *change, double limit)
{
    return change_direction(change) > 0 && change->percent - change->noise > limit;
}
