/* Says what a thread dump lacks of the platform threads, and why. */
#include <errno.h>

#include "attach/os/mapped_file.h"
#include "attach/os/syscall_file.h"
#include "attach/thread_dump/dumper.h"

void dump_notes_write(const struct dumper *dumper, bool needs_only_java)
{
    char ***notes = &dumper->dump->notes;
    const char *unread = dumper->stacks ? live_stacks_find_unread(dumper->stacks) : NULL;
    if (!dumper->stacks)
        arrput(
            *notes,
            must_format(
                "Java and native frames are missing, because they can be walked only on x86-64 and aarch64"));
    else if (dumper->uncaught > 0)
        arrput(*notes, must_format("the stacks of running threads are missing or partial (%zu), because %s",
                                   dumper->uncaught,
                                   dumper->no_sampling.code ? ERROR_SENTENCE(&dumper->no_sampling)
                                                            : "no sample of them came in time; try again"));
    if (!needs_only_java && dumper->kernel_failure)
        arrput(*notes, must_format("the kernel frames of waiting threads are missing%s",
                                   dumper->kernel_failure == -ENOENT
                                       ? ", because this kernel does not offer them"
                                       : "; run as root (in a container, with CAP_SYS_ADMIN)"));
    if (!needs_only_java && dumper->stacks && dumper->lacks_native_frames)
        arrput(*notes,
               must_format("the native frames of waiting threads are missing, because this kernel %s",
                           syscall_file_is_safe()
                               ? "does not tell where they wait"
                               : "may hang a thread when asked where it waits; Linux 6.12.54 and 6.18 "
                                 "have the fix"));
    if (dumper->unnamed > 0 && dumper->met_pause)
        arrput(*notes, must_format("Java's names and states are missing (%zu), because the JVM is in a "
                                   "collector's pause; try again after it",
                                   dumper->unnamed));
    if (unread)
        arrput(*notes,
               must_format(
                   "%s cannot be read as it was loaded, so its frames have no names; " DELETED_FILE_REMEDY,
                   frame_namer_intern(&dumper->dump->namer, unread)));
}
