/* Memory for the table that goes back to the system when the table is freed. From malloc, its small objects
 * would lie between the JVM's own, where no page ever becomes free. The caller holds the table's lock. */
#pragma once

#include "agent/shared/budget.h"

extern struct allocator pool_allocator;
