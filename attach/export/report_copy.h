/* Copies a recording so that plain maps name all of it correctly. Where code shared its addresses with other
 * code, the copy has it at addresses of its own, which are added to the histories' best maps. */
#pragma once

#include "attach/recording/recording.h"

/* The samples have been counted. fd is an empty file. with_inlined gives each Java method, inlined or not,
 * one address for all its frames. */
int report_copy_write(struct recording *recording, bool with_inlined, int fd, struct error *err);
