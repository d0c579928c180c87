/* Takes many offsets from the exported tables, and remembers one that was missing. */
#pragma once

#include "attach/hotspot/vm_structs.h"

struct vm_loader {
    struct vm_structs *structs;
    const char *missing;
};

static inline int64_t vm_checked(struct vm_loader *loader, int64_t value, const char *name)
{
    if (value < 0)
        loader->missing = name;
    return value;
}

static inline int64_t vm_optional(struct vm_loader *loader, const char *name)
{
    return vm_field(loader->structs, name);
}

static inline int64_t vm_required(struct vm_loader *loader, const char *name)
{
    return vm_checked(loader, vm_optional(loader, name), name);
}

static inline int64_t vm_renamed(struct vm_loader *loader, const char *name, const char *old_name)
{
    return vm_optional(loader, name) >= 0 ? vm_optional(loader, name) : vm_required(loader, old_name);
}

/* names, which end in NULL, are those that one field has had. */
static inline int64_t vm_first_of(struct vm_loader *loader, const char *const *names)
{
    while (names[1] && vm_optional(loader, *names) < 0)
        names++;
    return vm_required(loader, *names);
}

static inline int64_t vm_required_size(struct vm_loader *loader, const char *type)
{
    return vm_checked(loader, vm_type_size(loader->structs, type), type);
}
