/* Made-up evidence on one JVM. Times are in seconds. A stack lists its frames from the root, between spaces.
 */
#pragma once

#include "attach/diagnosis/judgement.h"

#define REQUEST "java.util.concurrent.ThreadPoolExecutor.runWorker jakarta.servlet.http.HttpServlet.service "
#define TASK "java.util.concurrent.ThreadPoolExecutor.runWorker "
#define SLEEP " java.lang.Thread.sleep"

/* For each second from `from` to `to`, that many threads of the pool are in this state, on average. */
struct stint {
    const char *pool;
    int from, to;
    double threads;
    enum sample_state state;
    const char *stack;
    double wait_ms; /* the measured length of each wait */
    int looks;      /* in each second; 0 is 8 */
    const char *holder, *holder_stack;
    enum sample_state holder_state;
    bool is_virtual;
};

void scene_begin(int seconds);
#define STINT(...) scene_add((struct stint){ __VA_ARGS__ })
void scene_add(struct stint stint);

/* The latest sample of a request that waited on the network. */
struct timed_observation scene_last_call(void);

/* The pool "exec-*" serves requests that query a database for 5 ms. At a load of 1, one thread waits for
 * that. */
void scene_serve(int from, int to, double load);

/* One thread waits for another's lock all the time. Both have their ids as their names' numbers. */
void scene_block(int waiter, int holder, int from, int to);

void scene_pause(double at, double ms, double reach_ms, const char *cause, const char *late_stack);

/* A reading of the gauges for one second, in which the pool "exec-*" and the thread "cache" allocated. */
void scene_allocate(int second, double requests_megabytes, double cache_megabytes);

struct evidence *scene_evidence(void);
const struct verdict *scene_judge(void);

/* Each finding of a new verdict, as "lock 6-10 Shop.price by loader in Shop.load; ". */
const char *scene_findings(void);
#define assert_findings(text) ck_assert_str_eq(scene_findings(), text)
