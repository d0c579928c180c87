/* The names of the system calls in which threads wait. */
#pragma once

#include <stdint.h>

/* As "sys_read"; NULL for any other number. */
const char *system_call_name(uint64_t number);
