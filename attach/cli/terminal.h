/* Stands between the user's terminal and a program on a pseudo-terminal, to know when keys are pressed and to
 * restore the terminal however the program ends. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <termios.h>

struct terminal {
    int master, slave; /* -1 if we are not on a terminal; the program then shares our streams */
    struct termios before;
    uint64_t last_key;
    bool is_full_screen;
};

void terminal_open(struct terminal *terminal);

/* Passes keys, output and the window's size on for a moment. Returns false if the user has interrupted. */
bool terminal_relay(struct terminal *terminal);

/* Drops what a program that we have ended still had to say. */
void terminal_discard(struct terminal *terminal);

void terminal_close(struct terminal *terminal);
