/* A finding before it is ranked, and the rules that raise one. Each rule appends to an stb array. */
#pragma once

#include "attach/diagnosis/evidence.h"

struct suspicion {
    struct finding finding; /* its range and its view's event are filled in last */
    struct window window;
    struct window *spells; /* an stb array, in order: the parts of window in which it happened */
    enum activity activity;
    double weight;       /* of its lost time in the ranking: below 1 where users may not have felt it */
    double score;        /* its place in the ranking */
    double length_ms;    /* of a typical single wait, or of the longest pause */
    bool is_period;      /* as against a steady problem */
    bool has_slowed;     /* the pool waits in the same place at other times too, for less */
    bool is_background;  /* the pool serves no requests, while another does */
    const char *blocker; /* the application's method in which the culprit was */
};

/* Where each pool's time went. */
void suspect_pools(const struct evidence *evidence, struct suspicion **suspicions);
void suspect_pauses(const struct evidence *evidence, struct suspicion **suspicions);
void suspect_deadlocks(const struct evidence *evidence, struct suspicion **suspicions);

/* Drops those that another explains, and sorts the rest: the worst first, and a cause before its symptoms. */
void suspicions_rank(struct suspicion **suspicions);
