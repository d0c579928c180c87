#include "attach/diagnosis/time_series.h"

#include <sys/param.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"

/* Bins are a second wide, but half of that in a short recording, and wider where there would be too many. */
#define SHORT_RECORDING (15 * SECOND)
#define BINS_MAX 7200

struct bins bins_between(uint64_t start, uint64_t end)
{
    uint64_t length = end > start ? end - start : 1,
             width = length < SHORT_RECORDING ? SECOND / 2 : (length / (BINS_MAX * SECOND) + 1) * SECOND;
    /* The last bin takes a small remainder, which by itself would be mostly noise. */
    uint64_t count = length / width + (length % width >= width / 2);
    return (struct bins){ start, start + length, width, (int)MAX(count, 1) };
}

int bins_find(const struct bins *bins, uint64_t time)
{
    return time <= bins->start ? 0 : (int)MIN((time - bins->start) / bins->width, (uint64_t)bins->count - 1);
}

uint64_t bins_time(const struct bins *bins, int bin)
{
    return bin >= bins->count ? bins->end : bins->start + (uint64_t)bin * bins->width;
}

double bins_ms(const struct bins *bins, struct window window)
{
    return (double)(bins_time(bins, window.to) - bins_time(bins, window.from)) / MILLISECOND;
}

int window_overlap(struct window a, struct window b)
{
    return MAX(0, MIN(a.to, b.to) - MAX(a.from, b.from));
}

void amount_add(struct amount *sum, struct amount amount, double factor)
{
    sum->ms += factor * amount.ms;
    sum->looks += factor * amount.looks;
    sum->waits += factor * amount.waits;
    sum->timed += factor * amount.timed;
    sum->lengths += factor * amount.lengths;
    sum->proved += factor * amount.proved;
    sum->repeats += factor * amount.repeats;
}

static struct amount amount_of(const struct cell *cell)
{
    return (struct amount){ cell->ms,      cell->looks,  cell->waits,  cell->timed,
                            cell->lengths, cell->proved, cell->repeats };
}

/* The index of the first cell that is not before bin. */
static size_t find_cell(const struct time_series *series, int bin)
{
    size_t low = 0, high = arrlenu(series->cells);
    /* Samples come nearly in order of time, so most belong at the end. */
    if (high > 0 && series->cells[high - 1].bin <= bin)
        return series->cells[high - 1].bin == bin ? high - 1 : high;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (series->cells[middle].bin < bin)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_to_cell(struct time_series *series, size_t index, int bin, struct amount amount, double part)
{
    if (index == arrlenu(series->cells) || series->cells[index].bin != bin)
        arrins(series->cells, index, (struct cell){ bin });
    struct amount sum = amount_of(&series->cells[index]);
    amount_add(&sum, amount, part);
    series->cells[index] = (struct cell){ bin,
                                          (float)sum.ms,
                                          (float)sum.looks,
                                          (float)sum.waits,
                                          (float)sum.timed,
                                          (float)sum.lengths,
                                          (float)sum.proved,
                                          (float)sum.repeats };
}

void time_series_add(struct time_series *series, const struct bins *bins, struct time_span span,
                     struct amount amount)
{
    uint64_t end = span.start + MIN(span.length, UINT64_MAX - span.start);
    int first = bins_find(bins, span.start), last = span.length ? bins_find(bins, end - 1) : first;
    size_t index = find_cell(series, first);
    for (int bin = first; bin <= last; bin++) {
        uint64_t from = bin == first ? span.start : bins_time(bins, bin),
                 to = bin == last ? end : bins_time(bins, bin + 1);
        add_to_cell(series, index++, bin, amount,
                    first == last ? 1 : (double)(to - from) / (double)span.length);
    }
}

struct amount time_series_sum(const struct time_series *series, struct window window)
{
    struct amount sum = { 0 };
    for (size_t i = find_cell(series, window.from);
         i < arrlenu(series->cells) && series->cells[i].bin < window.to; i++)
        amount_add(&sum, amount_of(&series->cells[i]), 1);
    return sum;
}

void time_series_expand(const struct time_series *series, struct amount *by_bin)
{
    for (size_t i = 0; i < arrlenu(series->cells); i++)
        amount_add(&by_bin[series->cells[i].bin], amount_of(&series->cells[i]), 1);
}

void time_series_free(struct time_series *series)
{
    arrfree(series->cells);
}
