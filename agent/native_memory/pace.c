#include "agent/native_memory/pace.h"

#include "agent/native_memory/sampled_blocks.h"
#include "agent/shared/clock.h"

/* Some 7,000 samples of usual stacks in a second, for the whole process. */
#define WORK_PER_MICROSECOND 200

/* With more live samples than this, the interval doubles again and again, so that buckets do not fill up. */
#define EASY_LIVE_COUNT BUCKET_COUNT
#define LIVE_COUNT_PER_DOUBLING (BUCKET_COUNT / 4)

#define EASY_UNSENT_COUNT (STACK_BUFFER_COUNT / 2)
#define UNSENT_COUNT_PER_DOUBLING (STACK_BUFFER_COUNT / 32)

/* This leaves room for the doublings of a burst. */
#define LONGEST_INTERVAL ((uint64_t)1 << 40)

static unsigned doublings_for(size_t count, size_t easy_count, size_t count_per_doubling)
{
    return count < easy_count ? 0 : (unsigned)((count - easy_count) / count_per_doubling) + 1;
}

static uint64_t doubled(uint64_t interval, unsigned times)
{
    for (; times > 0 && interval < LONGEST_INTERVAL; times--)
        interval *= 2;
    return interval;
}

uint64_t pace_next_interval(struct pace *pace, uint64_t work, uint64_t elapsed, size_t live_count)
{
    uint64_t budget = (elapsed / MICROSECOND + 1) * WORK_PER_MICROSECOND;
    if (work < budget / 4 && pace->doublings > 0)
        pace->doublings--;
    for (; work > budget && doubled(pace->asked_interval, pace->doublings) < LONGEST_INTERVAL; work /= 2)
        pace->doublings++;
    unsigned for_room = doublings_for(live_count, EASY_LIVE_COUNT, LIVE_COUNT_PER_DOUBLING);
    return doubled(pace->asked_interval, for_room > pace->doublings ? for_room : pace->doublings);
}

uint64_t pace_in_burst(uint64_t interval, unsigned unsent_count)
{
    return interval << doublings_for(unsent_count, EASY_UNSENT_COUNT, UNSENT_COUNT_PER_DOUBLING);
}
