#include "attach/cli/target.h"

#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/waiting.h"
#include "attach/cli/console.h"
#include "attach/hotspot/discovery.h"

#define DEFAULT_TIMEOUT (10 * SECOND)

static void give_up(int number)
{
    static const char message[] =
        "perf-java: timed out on a file that does not answer; check the JVM's mounts\n";
    (void)number;
    (void)!write(STDERR_FILENO, message, sizeof(message) - 1);
    _exit(EXIT_FAILURE);
}

/* Every wait has the deadline; the alarm is for calls that cannot have one, such as a read from a dead mount.
 */
static uint64_t arm(uint64_t time)
{
    signal(SIGALRM, give_up);
    alarm((unsigned)(time / SECOND) + 2);
    return clock_now() + time;
}

void target_allow(struct jvm *jvm, uint64_t time)
{
    jvm->deadline = arm(time);
}

void target_renew(const struct arguments *arguments, struct jvm *jvm)
{
    target_allow(jvm, argument_duration(arguments, OPTION_TIMEOUT, DEFAULT_TIMEOUT));
}

void target_done(void)
{
    alarm(0);
}

void target_release(void)
{
    target_done();
    release_interrupts();
}

int target_open_one(const struct arguments *arguments, size_t index, struct jvm *jvm, struct error *err)
{
    uint64_t deadline = arm(argument_duration(arguments, OPTION_TIMEOUT, DEFAULT_TIMEOUT));
    catch_interrupts();
    pid_t pid;
    int rc = discovery_find(arguments->operands[index], &pid, err);
    if (rc == 0 && (rc = jvm_open(jvm, pid, deadline, err)) < 0)
        jvm_close(jvm);
    return rc;
}

void target_open(const struct arguments *arguments, struct jvm *jvm)
{
    struct error err;
    if (arrlen(arguments->operands) == 0)
        misuse(arguments, NO_TARGET);
    if (target_open_one(arguments, 0, jvm, &err) < 0)
        exit(conclude(err.code, &err));
}

enum agent_choice target_agent_choice(const struct arguments *arguments)
{
    const char *const *values = arguments->values;
    if (values[OPTION_AGENT] && values[OPTION_NO_AGENT])
        misuse(arguments, "give either --agent or --no-agent, not both");
    return values[OPTION_AGENT] ? AGENT_ALWAYS : values[OPTION_NO_AGENT] ? AGENT_NEVER : AGENT_AS_SUITS;
}
