#include <sys/wait.h>
#include <unistd.h>

#include "agent/shared/clock.h"
#include "attach/os/helper.h"
#include "tests/unit/support.h"

static void linger(void *context, int channel)
{
    (void)context, (void)channel;
    pause();
}

TEST(no_helper_is_left_to_pass_for_a_launched_commands_child)
{
    struct helper helper;
    ck_assert_int_eq(helper_start(&helper, linger, NULL, (struct kept_fds){ 0 }), 0);
    ck_assert_int_eq(waitpid(-1, NULL, WNOHANG), 0);
    helpers_end(3 * SECOND);
    ck_assert_int_eq(waitpid(-1, NULL, WNOHANG), -1);
    close(helper.channel);
}
