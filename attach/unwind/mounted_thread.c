#include "attach/unwind/mounted_thread.h"

#include "attach/unwind/continuation_entry.h"
#include "attach/unwind/frozen_frames.h"

struct carrier_reader *mounted_thread_reader(struct walk *walk, const struct thread_layout *layout)
{
    if (!walk->java->carriers)
        walk->java->carriers = carrier_reader_create(walk->java->memory, layout);
    return walk->java->carriers;
}

static bool runs_bytecode(struct walk *walk, uint64_t address)
{
    if (address >= INVENTED_START)
        return *invented_name(walk->java->invented, address) != '[';
    const struct blob *blob =
        in_code_cache(walk, address) ? blob_mirror_find(&walk->java->blobs, address) : NULL;
    return blob && blob->is_method && blob->role != BLOB_NATIVE_METHOD;
}

static size_t skip_to_bytecode(struct walk *walk, size_t depth, size_t end)
{
    while (depth < end && !runs_bytecode(walk, walk->frames[depth]))
        depth++;
    return depth;
}

/* A thread that yields has its frames both on the stack and in the chunk for a moment. The chunks' frames
 * have been added from frozen on. */
static bool is_frozen_again(struct walk *walk, size_t thawed_end, size_t frozen)
{
    size_t thawed = skip_to_bytecode(walk, 0, thawed_end), count = thawed_end - thawed;
    frozen = skip_to_bytecode(walk, frozen, walk->depth);
    return count > 0 && count <= walk->depth - frozen &&
           memcmp(walk->frames + thawed, walk->frames + frozen, count * sizeof(*walk->frames)) == 0;
}

/* Moves the elements from middle up to end in front of those from start. */
static void rotate(void *array, size_t size, size_t start, size_t middle, size_t end)
{
    char *first = (char *)array + start * size;
    size_t ahead = (middle - start) * size, behind = (end - middle) * size;
    char *kept = memcpy(must_realloc(NULL, ahead), first, ahead);
    memmove(first, first + ahead, behind);
    memcpy(first + behind, kept, ahead);
    free(kept);
}

bool mounted_thread_join(struct walk *walk, const struct carried_thread *thread)
{
    if (!mounted_thread_lacks_frames(walk))
        return false;
    struct mount *mount = &walk->mount;
    size_t marker = mount->depth, frozen = walk->depth;
    if (frozen_frames_add(walk, thread->chunks, arrlenu(thread->chunks)) != WALK_WHOLE ||
        walk->depth == frozen || is_frozen_again(walk, marker, frozen)) {
        walk->depth = frozen;
        return false;
    }
    /* The entry's own pc is kept nowhere while the marker stands for it. */
    walk->frames[marker] = mount->address =
        invented_address(walk->java->invented, CONTINUATION_ENTRY, CODE_COMPILED);
    rotate(walk->frames, sizeof(*walk->frames), marker, frozen, walk->depth);
    if (walk->words)
        rotate(walk->words, sizeof(*walk->words), marker, frozen, walk->depth);
    mount->depth += walk->depth - frozen;
    mount->lacks_frames = false;
    return true;
}
