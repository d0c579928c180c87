/* The bytes of libperfmap.so. */
#pragma once

extern const char embedded_agent[], embedded_agent_end[];

/* libperfmap-HASH.so, after its content. */
extern const char embedded_agent_name[];
