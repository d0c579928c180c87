/* The parts of a summary's text. They escape what they are given, and keep to SUMMARY_WIDTH. */
#pragma once

#include "attach/views/summary/summary.h"

/* Ends a line of which used columns are taken, and cuts text to the rest. */
void put_last_column(const char *text, int used, FILE *file);

/* Wraps text between words. Prints nothing if it is empty. */
void put_fact(const char *label, const char *text, FILE *file);

/* The head of a table of shares and amounts, and the start of one of its rows. That returns its width. */
void put_head(const struct summary *summary, const char *title, FILE *file);
int put_share(double amount, double total, FILE *file);

/* The lines above the tables: the change, the gate, and what each side is of. */
void put_facts(const struct summary *summary, FILE *file);
