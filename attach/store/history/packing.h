/* A finished history, or file of native names, can be compressed. It then has its head and a single record,
 * whose payload is a zstd frame of all the others. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether a file that starts with these bytes is compressed. */
bool history_is_packed(const char *bytes, size_t size);

/* Appends the compressed form of a file to *out, an stb array. False if there is none that is smaller. */
bool history_pack(const char *bytes, size_t size, char **out);

/* Here and below, bytes is aligned to 8. Returns 0 unless the file is compressed, whole, and claims a size
 * that is believable. */
size_t history_unpacked_size(const char *bytes, size_t size);

/* out has room for that size, which is not 0. False if the frame is damaged. */
bool history_unpack(const char *bytes, char *out);
