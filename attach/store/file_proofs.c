#include "attach/store/file_proofs.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/os/mapped_file.h"
#include "attach/os/symbols/kernel.h"
#include "attach/perf/features.h"

struct listed_id {
    char *key;
    struct build_id value;
};

static void list_id(void *context, const char *path, struct build_id id)
{
    struct listed_id **ids = context;
    shput(*ids, path, id);
}

static struct listed_id *listed_ids(const struct perf_header *header, const struct side_records *side)
{
    struct listed_id *ids = NULL;
    sh_new_arena(ids);
    const char *feature = header->features[PERF_FEATURE_BUILD_ID];
    perf_features_read_build_ids(feature, arrlenu(feature), list_id, &ids);
    for (size_t i = 0; i < arrlenu(side->records); i++) {
        const struct perf_event_header *record = side_record_at(side, i);
        if (record->type == PERF_RECORD_BUILD_ID)
            perf_features_read_build_ids((const char *)record, record->size, list_id, &ids);
    }
    return ids;
}

static bool is_cached(const struct build_id *id)
{
    struct build_id_text hex = build_id_text(id);
    const char *home = getenv("HOME");
    return home &&
           access(TEXT("%s/.debug/.build-id/%.2s/%s/elf", home, hex.digits, hex.digits + 2), R_OK) == 0;
}

static enum file_proof prove_by_id(const struct build_id *id, int located)
{
    struct elf_file file;
    elf_file_open(&file, files_open_located(located));
    struct build_id found = elf_file_build_id(&file);
    elf_file_close(&file);
    return build_ids_are_same(id, &found) || is_cached(id) ? FILE_SAME : FILE_GONE;
}

/* A new file often gets the inode of the one that it replaces, but then it has changed since the recording.
 */
static enum file_proof prove_by_inode(uint64_t inode, int located, const struct stat *recorded)
{
    struct stat status;
    bool exists = fstat(located, &status) == 0;
    close_fd(&located);
    if (!exists)
        return FILE_GONE;
    struct timespec changed = status.st_ctim, written = recorded->st_mtim;
    bool is_older = changed.tv_sec == written.tv_sec ? changed.tv_nsec <= written.tv_nsec
                                                     : changed.tv_sec < written.tv_sec;
    return is_older && is_inode_of(inode, &status) ? FILE_SAME : FILE_MISLEADING;
}

/* While the process lives, perf looks in its container. */
static int locate(const struct perf_mapping *mapping)
{
    int root = open(TEXT("/proc/%d/root", mapping->pid), O_PATH | O_CLOEXEC);
    int located = root < 0 ? open(mapping->path, O_PATH | O_CLOEXEC) : files_locate(root, mapping->path);
    close_fd(&root);
    return located;
}

static void prove_file(struct file_proofs *proofs, const struct perf_mapping *mapping, struct build_id id,
                       const struct stat *recorded)
{
    enum file_proof proof = id.size ? prove_by_id(&id, locate(mapping))
                                    : prove_by_inode(mapping->inode, locate(mapping), recorded);
    if (proof > file_proof_of(proofs, mapping->path))
        shput(proofs->files, mapping->path, proof);
    proofs->has_misleading |= proof == FILE_MISLEADING;
}

/* Each boot puts the kernel and its modules at other addresses. */
static enum file_proof prove_kernel(const struct perf_mapping *text, struct build_id id, bool is_same_release)
{
    struct kernel_part *parts = kernel_parts();
    struct build_id running = kernel_build_id();
    bool is_in_place = parts && parts[0].start == text->offset, is_hidden = !parts;
    arrfree(parts);
    if (id.size)
        return is_in_place && build_ids_are_same(&id, &running) ? FILE_SAME : FILE_GONE;
    return is_hidden ? FILE_GONE : is_in_place && is_same_release ? FILE_SAME : FILE_MISLEADING;
}

static bool is_from_running_release(const struct perf_header *header)
{
    struct utsname system = { 0 };
    uname(&system);
    char *release = perf_features_text(header, PERF_FEATURE_KERNEL_RELEASE);
    bool is_same = !release || strcmp(release, system.release) == 0;
    free(release);
    return is_same;
}

void file_proofs_find(struct file_proofs *proofs, const struct perf_reader *perf,
                      const struct side_records *side)
{
    *proofs = (struct file_proofs){ 0 };
    sh_new_arena(proofs->files);
    struct listed_id *ids = listed_ids(&perf->header, side);
    struct {
        char *key;
        bool value;
    } *tried = NULL;
    sh_new_arena(tried);
    struct stat recorded = { 0 };
    fstat(perf->in.fd, &recorded);
    bool is_same_release = is_from_running_release(&perf->header);
    if (!is_same_release && shgeti(ids, VDSO) < 0)
        shput(proofs->files, VDSO, FILE_MISLEADING);

    for (size_t i = 0; i < arrlenu(side->records); i++) {
        struct perf_mapping mapping;
        if (perf_parse_kernel_mapping(side_record_at(side, i), &mapping))
            proofs->kernel = prove_kernel(&mapping, mapping.id.size ? mapping.id : shget(ids, KERNEL_FILE),
                                          is_same_release);
        if (!perf_parse_mapping(side_record_at(side, i), &mapping) || mapping.path[0] != '/' ||
            side_records_holds_java(&mapping))
            continue;
        struct build_id id = mapping.id.size ? mapping.id : shget(ids, mapping.path);
        const char *key =
            TEXT("%llx %s %s", (unsigned long long)mapping.inode, build_id_text(&id).digits, mapping.path);
        if (shgeti(tried, key) < 0)
            prove_file(proofs, &mapping, id, &recorded);
        shput(tried, key, true);
    }
    proofs->has_misleading |= proofs->kernel == FILE_MISLEADING || shgeti(proofs->files, VDSO) >= 0;
    shfree(tried);
    shfree(ids);
}

enum file_proof file_proof_of(struct file_proofs *proofs, const char *path)
{
    return strcmp(path, KERNEL_FILE) == 0 ? proofs->kernel : shget(proofs->files, path);
}

void file_proofs_free(struct file_proofs *proofs)
{
    shfree(proofs->files);
}
