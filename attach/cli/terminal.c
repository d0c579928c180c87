#include "attach/cli/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <pty.h>
#include <string.h>
#include <unistd.h>

#include "agent/shared/atomic_file.h"
#include "attach/base/files.h"
#include "attach/base/waiting.h"

#define RELAY_TIME (50 * MILLISECOND)
#define ENTER_FULL_SCREEN "\033[?1049h"
#define LEAVE_FULL_SCREEN "\033[?1049l"

/* Plain text, a visible cursor, the ordinary character set, and ordinary arrow keys. */
#define RESET "\033[0m\033[?25h\033(B\033[?1l\033>"

void terminal_open(struct terminal *terminal)
{
    *terminal = (struct terminal){ .master = -1, .slave = -1 };
    struct winsize size;
    if (tcgetattr(STDIN_FILENO, &terminal->before) < 0 || ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0 ||
        openpty(&terminal->master, &terminal->slave, NULL, &terminal->before, &size) < 0)
        return;
    fcntl(terminal->master, F_SETFD, FD_CLOEXEC);
    fcntl(terminal->slave, F_SETFD, FD_CLOEXEC);
    fcntl(terminal->master, F_SETFL, O_NONBLOCK);
    /* Ctrl-C stays ours. Ctrl-Z is off, since nothing would restore the terminal for the shell. */
    struct termios raw = terminal->before;
    cfmakeraw(&raw);
    raw.c_lflag |= ISIG;
    raw.c_cc[VSUSP] = raw.c_cc[VQUIT] = _POSIX_VDISABLE;
    tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
}

static bool pass_output(struct terminal *terminal)
{
    char bytes[16384];
    ssize_t got = read(terminal->master, bytes, sizeof(bytes));
    if (got <= 0)
        return false;
    if (memmem(bytes, (size_t)got, ENTER_FULL_SCREEN, strlen(ENTER_FULL_SCREEN)))
        terminal->is_full_screen = true;
    if (memmem(bytes, (size_t)got, LEAVE_FULL_SCREEN, strlen(LEAVE_FULL_SCREEN)))
        terminal->is_full_screen = false;
    return write_all(STDOUT_FILENO, bytes, (size_t)got) == 0;
}

bool terminal_relay(struct terminal *terminal)
{
    struct pollfd fds[] = { { .fd = terminal->master, .events = POLLIN },
                            { .fd = STDIN_FILENO, .events = POLLIN } };
    if (wait_for(fds, terminal->master < 0 ? 0 : 2, clock_now() + RELAY_TIME) == -EINTR)
        return false;
    struct winsize size;
    if (terminal->master >= 0 && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
        ioctl(terminal->master, TIOCSWINSZ, &size); /* signals the program only if it has changed */
    if (fds[0].revents)
        pass_output(terminal);
    if (!fds[1].revents)
        return true;
    char keys[256];
    ssize_t got = read(STDIN_FILENO, keys, sizeof(keys));
    terminal->last_key = clock_now();
    if (got > 0)
        write_all(terminal->master, keys, (size_t)got);
    return got > 0;
}

void terminal_discard(struct terminal *terminal)
{
    char bytes[4096];
    while (read(terminal->master, bytes, sizeof(bytes)) > 0)
        continue;
    tcsetattr(terminal->slave, TCSAFLUSH, &terminal->before);
}

void terminal_close(struct terminal *terminal)
{
    if (terminal->master < 0)
        return;
    while (pass_output(terminal))
        continue;
    if (terminal->is_full_screen)
        write_all(STDOUT_FILENO, LEAVE_FULL_SCREEN, strlen(LEAVE_FULL_SCREEN));
    write_all(STDOUT_FILENO, RESET, strlen(RESET));
    tcsetattr(STDIN_FILENO, TCSADRAIN, &terminal->before);
    close_fd(&terminal->master);
    close_fd(&terminal->slave);
}
