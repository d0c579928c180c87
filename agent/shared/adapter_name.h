/* HotSpot calls its adapters between compiled code and the interpreter "I2C/C2I adapters". But one that comes
 * from an AOT cache, from JDK 25 on, is named after the types of its arguments: "LLI", or "" for none. */
#pragma once

#include <stdio.h>
#include <string.h>

#define ADAPTERS_NAME "I2C/C2I adapters"

/* A method has at most 255 arguments, and a fingerprint takes a digit for each. */
#define ADAPTER_NAME_SIZE 320

/* Returns name, or for a cached adapter the name that it has without the cache, which it writes to room. The
 * live events of JVMTI add a fingerprint to either, as in "LLI(0xbba)". */
static inline const char *usual_stub_name(const char *name, char room[ADAPTER_NAME_SIZE])
{
    const char *rest = name + strspn(name, "DFIJL");
    if (*rest && strncmp(rest, "(0x", 3) != 0)
        return name;
    snprintf(room, ADAPTER_NAME_SIZE, ADAPTERS_NAME "%s", rest);
    return room;
}
