/* Puts maps where perf looks: /tmp/perf-INNERPID.map inside the JVM's world while it lives, and
 * /tmp/perf-PID.map in ours. */
#pragma once

#include "agent/shared/map_writer.h"
#include "attach/hotspot/jvm.h"

#define MAP_FILE_MAX ((size_t)4 << 30)

struct map_path {
    char text[32];
};

struct map_path map_path(pid_t pid);

/* The name of the JVM's map within its /tmp. */
struct map_path map_inner_name(const struct jvm *jvm);

/* Whether the two places are one. */
bool map_is_shared(const struct jvm *jvm);

/* Copies a map that the JVM wrote, at inner_path as it sees it, to path. With a path of NULL it only checks
 * that the map is there. */
int map_fetch(const struct jvm *jvm, const char *inner_path, const char *path, struct error *err);
int map_fetch_to_sink(const struct jvm *jvm, const char *inner_path, map_sink *sink, void *context,
                      struct error *err);

int map_save(const char *path, mode_t mode, struct symtab *tab, const struct style *style, struct error *err);

/* To our own /tmp/perf-PID.map. */
int map_save_for_perf(pid_t pid, struct symtab *tab, const struct style *style, struct error *err);

/* In a sticky /tmp the JVM's user cannot replace another's file, and perf-map-agent leaves one of root's.
 * code is that of a failed write to the JVM's map. Returns true if it is worth trying again. */
bool map_clear_way(const struct jvm *jvm, int code);

/* Writes tab to both places. */
int map_publish(const struct jvm *jvm, struct symtab *tab, const struct style *style, struct error *err);
