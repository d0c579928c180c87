/* Tells a real change between two profiles from the noise of sampling, and from a difference in how long or
 * how often they were sampled. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* In milliseconds. A longer wait has been seen at several looks, so it is measured and not guessed. */
#define WAIT_GRAIN_MAX 50

/* How one side was sampled. */
struct extent {
    double seconds;      /* the length of the selection; 0 if unknown */
    bool ends_with_jvms; /* they ran to their end within the selection */
    double period;       /* the time that a sample of a clock stands for; 0 for other amounts */
    double grain;        /* the amount that one sample typically adds; 0 counts as 1 */
    double from, to;     /* the ends of the selection, in seconds after the start; it can have gaps */
};

enum basis {
    BASIS_AUTO,
    BASIS_RUN,    /* amounts count as they are: each side did the same job, however long that took */
    BASIS_SECOND, /* amounts count for each second: each side is a stretch of a program that goes on */
    BASIS_NONE,   /* the sides count different things, so only shares compare */
};

/* The result of comparison_of has a basis other than BASIS_AUTO. */
struct comparison {
    enum basis basis;
    double scale; /* turns the base's amounts into what they would be if it had been sampled as the other */
    double base_total, total; /* the former is scaled */
    double base_grain, grain; /* likewise */
};

/* Both totals are above 0. BASIS_SECOND becomes BASIS_RUN if a length is unknown. */
struct comparison comparison_of(enum basis wanted, const struct extent *base, double base_total,
                                const struct extent *other, double total);

/* The first two are amounts, and the others percentages of the base's total. */
struct change {
    double before, after; /* before is scaled */
    double percent;
    double noise; /* a change up to this size, in either direction, proves nothing */
};

/* before is not scaled. Of many candidates some stray far by chance, so the noise grows with their number.
 * unproved is a further amount that may only have moved between names. */
struct change change_of(const struct comparison *comparison, double before, double after, size_t candidates,
                        double unproved);

/* 1 if it grew, -1 if it shrank, and 0 if it is within the noise, or too small to show. */
int change_direction(const struct change *change);

/* Whether it has grown by more than limit percent, even if all of the noise has added to it. */
bool change_exceeds(const struct change *change, double limit);
