#include "attach/diagnosis/periods.h"

#include <math.h>

#include "attach/base/collections.h"

#define DIP_MAX 1

static int compare_values(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

double usual_level(double *values)
{
    arrsort(values, compare_values);
    return arrlen(values) > 0 ? values[arrlen(values) / 5] : 0;
}

/* Of two adjacent bins, since a single one can be a single look. */
static double peak_of(const double *values, int count)
{
    double peak = 0;
    for (int i = 1; i < count; i++)
        peak = fmax(peak, (values[i - 1] + values[i]) / 2);
    return peak;
}

/* A rare look stands for seconds around it, which blurs the edges. They were where the level is about half.
 */
static void trim(struct window *window, const double *excess)
{
    double edge = 0.4 * peak_of(excess + window->from, window->to - window->from);
    while (window->from + 1 < window->to && excess[window->from] < edge)
        window->from++;
    while (window->to - 1 > window->from && excess[window->to - 1] < edge)
        window->to--;
}

struct window *periods_find(const double *excess, int count, double least)
{
    struct window *windows = NULL;
    double level = fmax(least, peak_of(excess, count) / 4);
    for (int bin = 0; bin < count; bin++) {
        if (excess[bin] < level)
            continue;
        if (arrlen(windows) > 0 && bin - arrlast(windows).to <= DIP_MAX)
            arrlast(windows).to = bin + 1;
        else
            arrput(windows, ((struct window){ bin, bin + 1 }));
    }
    for (size_t i = 0; i < arrlenu(windows); i++)
        trim(&windows[i], excess);
    return windows;
}

static double term(double seen, double expected)
{
    return seen > 0 ? seen * log(seen / fmax(expected, 1e-9)) : 0;
}

double period_surprise(double looks_inside, double looks_outside, double part)
{
    double all = looks_inside + looks_outside;
    return looks_inside <= all * part
               ? 0
               : term(looks_inside, all * part) + term(looks_outside, all * (1 - part));
}
