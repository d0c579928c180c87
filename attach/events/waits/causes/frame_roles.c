#include "attach/events/waits/causes/frame_roles.h"

#include "attach/base/collections.h"
#include "attach/hotspot/code/scopes.h"
#include "attach/unwind/frozen_frames.h"

#define FRAMES_MAX 16384
#define INLINED_MAX 23
#define CODELETS_MAX 4096

/* Of a stub's name, or the description of a part of the interpreter. */
#define STUB_NAME_MAX 63

struct known_frame {
    uint64_t key; /* its address */
    uint64_t name_hash;
    uint32_t compile_id;
    uint8_t count, roles[INLINED_MAX]; /* innermost first */
    bool is_cut;
    bool is_outside_continuation; /* its innermost method is known, and of another class */
};

static void add_method(struct known_frame *frame, char *name)
{
    frame->is_cut |= frame->count == INLINED_MAX || !strchr(name, '.'); /* the latter has lost its name */
    if (frame->count == 0) {
        frame->name_hash = stbds_hash_string(name, 0);
        frame->is_outside_continuation = !frame->is_cut && !is_continuation_method(name);
    }
    if (!frame->is_cut)
        frame->roles[frame->count++] = (uint8_t)method_role_of(name);
}

static void add_method_at(const struct java_process *java, const struct jvm_memory *memory,
                          struct known_frame *frame, uint64_t method)
{
    char name[JAVA_NAME_MAX + 1];
    if (!method_read_name(memory, &java->layout, method, name))
        stpcpy(name, UNKNOWN_CODE);
    add_method(frame, name);
}

static void read_compiled(struct java_process *java, const struct blob *blob, struct known_frame *frame)
{
    struct inlining tree = { 0 };
    struct code_reader *reader = interpreted_frames_reader(&java->interpreted);
    const struct jvm_memory *memory = reader ? reader->memory : java->memory;
    if (reader && blob->role != BLOB_NATIVE_METHOD && scopes_read_records(reader, blob, &tree) == 0) {
        uint32_t range = inline_range_at(tree.ranges, tree.range_count, frame->key - blob->code);
        for (uint16_t scope = range < tree.range_count ? tree.ranges[range].scope : 0;
             scope && !frame->is_cut; scope = tree.scopes[scope].parent)
            add_method_at(java, memory, frame, tree.methods[tree.scopes[scope].method]);
    }
    inlining_free(&tree);
    add_method_at(java, memory, frame, blob->method);
}

/* ROLE_JDK for one that tells nothing. The names differ by compiler and by JDK. */
static enum method_role role_of_stub(const struct java_process *java, uint64_t name_address)
{
    char name[STUB_NAME_MAX + 1] = "";
    if (!jvm_read(java->memory, name_address, name, STUB_NAME_MAX))
        return ROLE_JDK;
    if (strstr(name, "monitorenter") || strstr(name, "monitor_locking") ||
        strstr(name, "zerolocals_synchronized"))
        return ROLE_MONITOR;
    return strcmp(name, "new") == 0 || strstr(name, "new_") || strstr(name, "newarray") ? ROLE_ALLOCATION
                                                                                        : ROLE_JDK;
}

static void read_stub(const struct java_process *java, const struct blob *blob, struct known_frame *frame)
{
    frame->roles[0] = (uint8_t)(blob->is_for_safepoints ? ROLE_SAFEPOINT : role_of_stub(java, blob->name));
    frame->count = frame->roles[0] != ROLE_JDK;
}

/* NULL for a native frame. */
static const struct known_frame *find_frame(struct frame_roles *roles, struct java_process *java,
                                            uint64_t address)
{
    bool is_invented = address >= INVENTED_START;
    const struct blob *blob = !is_invented && code_cache_holds(&java->cache, address)
                                  ? blob_mirror_find(&java->blobs, address)
                                  : NULL;
    if (!is_invented && !blob)
        return NULL;
    struct known_frame frame = { address, .compile_id = blob ? blob->compile_id : 0 };
    const struct known_frame *known = hmgetp_null(roles->frames, address);
    if (known && known->compile_id == frame.compile_id)
        return known;
    if (is_invented) {
        const char *key = invented_name(java->invented, address);
        char *name = must_strndup(key, strcspn(key, "\n"));
        if (strcmp(name, UNKNOWN_NATIVE_FRAMES) != 0)
            add_method(&frame, name);
        free(name);
    } else if (blob->is_method) {
        read_compiled(java, blob, &frame);
    } else {
        read_stub(java, blob, &frame);
    }
    if (hmlenu(roles->frames) >= FRAMES_MAX)
        hmfree(roles->frames);
    hmputs(roles->frames, frame);
    return hmgetp(roles->frames, address);
}

/* The interpreter calls the JVM without a stub, but from the code of one bytecode, which has its name. */
static enum method_role role_of_interpreter_call(struct frame_roles *roles, const struct java_process *java,
                                                 uint64_t pc)
{
    if (!code_range_holds(java->interpreter.code, pc))
        return ROLE_JDK;
    if (hmgeti(roles->calls, pc) >= 0)
        return hmget(roles->calls, pc);
    uint64_t codelet = java->interpreter.code.start;
    for (int i = 0; i < CODELETS_MAX; i++) {
        uint64_t size = jvm_read_number(java->memory, codelet, java->layout.codelet_size, 4);
        if (size == 0 || pc < codelet + size)
            break;
        codelet += size;
    }
    enum method_role role =
        role_of_stub(java, jvm_read_number(java->memory, codelet, java->layout.codelet_description, 8));
    hmput(roles->calls, pc, role);
    return role;
}

/* False once enough is known. */
static bool add_frame_roles(struct wait_site *site, const struct known_frame *frame)
{
    if (!site->name_hash)
        site->name_hash = frame->name_hash;
    for (size_t i = 0; i < frame->count; i++)
        if (!wait_site_add(site, frame->roles[i]))
            return false;
    return !frame->is_cut;
}

struct wait_site frame_roles_read(struct frame_roles *roles, const struct resting_thread *thread,
                                  const struct walk *walk)
{
    struct wait_site site = { 0 };
    struct java_process *java = walk->java;
    struct stack_copy stack = walk->stack;
    uint64_t pc = thread->last_java.pc;
    if (!java || walk->depth == 0)
        return site;
    if (!pc && thread->last_java.sp && arrlenu(thread->bytes) > 0)
        stack_read(&stack, thread->last_java.sp - sizeof(pc), &pc);
    enum method_role call =
        thread->last_java.sp ? role_of_interpreter_call(roles, java, pc & walk->address_mask) : ROLE_JDK;
    if (call != ROLE_JDK)
        wait_site_add(&site, call);
    for (size_t i = 0; i < walk->depth; i++) {
        bool is_entry = walk->frames[i] == java->interpreter.call_stub_return;
        const struct known_frame *frame = is_entry ? NULL : find_frame(roles, java, walk->frames[i]);
        site.is_whole = is_entry || (site.is_whole && !(frame && (frame->count || frame->is_cut)));
        if (frame && !add_frame_roles(&site, frame))
            break;
    }
    return site;
}

struct wait_site frame_roles_read_frozen(struct frame_roles *roles, const struct walk *walk, bool is_whole)
{
    struct wait_site site = { 0 };
    for (size_t i = 0; i < walk->depth; i++) {
        const struct known_frame *frame = find_frame(roles, walk->java, walk->frames[i]);
        if (frame && !add_frame_roles(&site, frame))
            return site;
    }
    site.is_whole = is_whole;
    return site;
}

bool frame_roles_lack_yield(struct frame_roles *roles, const struct walk *walk)
{
    const struct known_frame *frame = walk->depth ? find_frame(roles, walk->java, walk->frames[0]) : NULL;
    return frame && frame->is_outside_continuation;
}

static bool is_java_frame(struct java_process *java, uint64_t address)
{
    if (address >= INVENTED_START)
        return strcmp(invented_name(java->invented, address), UNKNOWN_NATIVE_FRAMES) != 0;
    const struct blob *blob =
        code_cache_holds(&java->cache, address) ? blob_mirror_find(&java->blobs, address) : NULL;
    return blob && blob->is_method;
}

size_t frame_roles_first_java(const struct walk *walk)
{
    size_t depth = 0;
    while (depth < walk->depth && !is_java_frame(walk->java, walk->frames[depth]))
        depth++;
    return depth;
}

void frame_roles_free(struct frame_roles *roles)
{
    hmfree(roles->frames);
    hmfree(roles->calls);
}
