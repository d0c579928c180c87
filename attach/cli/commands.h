#pragma once

#include "attach/cli/arguments.h"

extern const struct command map_command, stop_command, threads_command, list_command, check_command,
    attach_command, record_command, report_command, flame_command, summary_command, script_command,
    why_command, top_command, symbolize_command, tidy_command, memory_command;
