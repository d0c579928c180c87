/* Reading a process's memory waits for the file behind a page that the process has not touched yet, as in
 * libjvm.so or a class archive. This has a helper bring such pages in first. */
#pragma once

#include "attach/os/process.h"

struct file_pages;

/* NULL if no helpers are used, or the kernel does not tell which pages are there. */
struct file_pages *file_pages_open(const struct process *process);
void file_pages_close(struct file_pages *pages); /* accepts NULL */

/* False if reading these bytes would wait for a file that does not answer. patience is as for helper_wait. */
bool file_pages_prepare(struct file_pages *pages, uint64_t address, size_t size, uint64_t patience);
