#include "attach/client/embedded_agent.h"

#include "attach/base/embed.h"

EMBED_FILE(embedded_agent, AGENT_FILE);

const char embedded_agent_name[] = "libperfmap-" AGENT_HASH ".so";
