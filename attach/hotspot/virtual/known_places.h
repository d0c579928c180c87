/* Finds single threads again. From JDK 24 that is the only way to the holder of some monitors: a virtual
 * thread that locks an object while nobody waits notes that only in a short list of its own, which unmounts
 * with it. */
#pragma once

#include "attach/hotspot/virtual/containers.h"

/* The members with this hash, at the end of this route. */
struct thread_place {
    uint64_t key; /* the thread's Java id */
    struct route route;
    uint32_t hash;
};

/* All of this is hints, which are checked when they are used. Start with zeros. */
struct known_places {
    struct thread_place *by_id; /* an stb map */
    struct noted_holder *holders;
};

void known_places_add(struct known_places *places, struct thread_place place);

/* Works out the place of a virtual thread from its object, unless that is known already. */
void known_places_derive(struct known_places *places, const struct jdk_objects *objects, uint64_t thread,
                         uint64_t java_id);

/* Notes the thread at this place as the holder of those objects in its first chunk that others wait for. */
void known_places_note_locks(struct known_places *places, const struct jdk_objects *objects,
                             uint64_t first_chunk, struct thread_place place);

/* The object of the unmounted thread that has lock in its list now, or 0. */
uint64_t known_places_find_holder(struct known_places *places, struct containers *containers,
                                  const struct jdk_objects *objects, uint64_t lock);

void known_places_free(struct known_places *places);
