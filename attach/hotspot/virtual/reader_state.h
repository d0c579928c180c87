/* What the files of this folder share. No other includes it. */
#pragma once

#include "attach/hotspot/heap/heap_snapshot.h"
#include "attach/hotspot/virtual/known_places.h"
#include "attach/hotspot/virtual/sample_plan.h"
#include "attach/hotspot/virtual/state_numbers.h"
#include "attach/hotspot/virtual/virtual_scan.h"

struct virtual_threads {
    struct java_threads *threads;
    struct state_numbers numbers;
    struct jdk_fields fields;
    struct containers containers;
    struct known_places places;
    struct sample_history history;

    /* These are set up by the first reading. */
    struct thread_states states;
    struct heap_snapshot *snapshot;
    struct jdk_objects live, copied; /* the second reads through the snapshot */
    struct java_strings strings;     /* likewise */

    struct known_lock *locks;             /* an stb map of those that this snapshot has met */
    uint64_t *initialising;               /* an stb array of classes */
    uint64_t searches_time, classes_time; /* when costly searches were last allowed */
    bool lacks_holder; /* a monitor's holder may be an unmounted thread that no scan has met */
    struct virtual_scan *holder_search; /* goes on a little with each sample */
};

/* Begins a snapshot. False if a collector has paused the JVM. */
bool virtual_threads_begin(struct virtual_threads *threads);
