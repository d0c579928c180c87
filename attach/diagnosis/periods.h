/* Finding the times at which a series lies well above its usual level. */
#pragma once

#include "attach/diagnosis/time_series.h"

/* The level that a fifth of the values lie below, so that it is still the calm one if a problem lasts for
 * most of a recording. Sorts values, which is an stb array. 0 if it is empty. */
double usual_level(double *values);

/* The windows in which excess, which has count values, stays above least and above a quarter of its peak.
 * Short dips are bridged. Returns an stb array, in order of time. */
struct window *periods_find(const double *excess, int count, double least);

/* How unlikely it is that chance put so many of all looks into a period which has that part of the exposure:
 * the logarithm of the likelihood ratio. 0 if they are no more than expected. */
double period_surprise(double looks_inside, double looks_outside, double part);
