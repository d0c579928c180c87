/* The totals that java.nio.Bits keeps of ByteBuffer.allocateDirect. */
#pragma once

#include "attach/hotspot/threads/java_threads.h"

struct direct_buffers {
    bool is_known;
    uint64_t bytes, count;
};

/* The Klass* of each direct subclass of Object, as an stb array. Unlike the loaders' lists, this one is
 * exported by every JDK. */
uint64_t *list_base_classes(struct jvm *jvm, const struct java_threads *threads);

/* classes is that list. It waits briefly for the end of a collector's pause. */
struct direct_buffers direct_buffers_read(const struct java_threads *threads, const uint64_t *classes);
