/* The JVM's descriptors of types and methods, such as [J and (ILjava/lang/String;)V, in Java's own words. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "agent/shared/escape.h"

#define DIMENSIONS_MAX 255
#define TYPE_NAME_MAX (NAME_PART_MAX + 2 * DIMENSIONS_MAX)

/* [[J is long[][]. The descriptor is not escaped yet, and out is. */
void descriptor_name_type(char out[TYPE_NAME_MAX + 1], const char *descriptor);

/* False also for one that has lost its middle to the limit on names, if that shows. */
bool descriptor_is_of_method(const char *descriptor);

/* Appends "(int, java.lang.String)" to the stb array *text, without a NUL. The descriptor is escaped already.
 * If it is not a method's, the parameters are an ellipsis. */
void descriptor_append_parameters(char **text, const char *descriptor);
