/* What a frame of a folded file is, going by how its name looks: the file has nothing else to tell. */
#pragma once

#include "attach/query/frame.h"

/* FRAME_JAVA, FRAME_JVM for C++, FRAME_OTHER for a name in brackets, or else FRAME_NATIVE. */
enum frame_kind name_kind(const char *name);

/* Whether a Java method is the JDK's. Other tools write its package with slashes. */
bool name_is_of_jdk(const char *method);
