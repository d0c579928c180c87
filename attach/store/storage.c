#include "attach/store/storage.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/base/output_file.h"

char *recording_directory(const char *path)
{
    return must_format("%s.java", path);
}

char *recording_history_path(const char *path, pid_t pid, unsigned turn)
{
    return must_format("%s.java/%d%s" HISTORY_SUFFIX, path, pid, turn > 1 ? TEXT("-%u", turn) : "");
}

bool recording_is_history_name(const char *name)
{
    return strcmp(name + strspn(name, "0123456789-"), HISTORY_SUFFIX) == 0;
}

char *recording_names_path(const char *path)
{
    return must_format("%s.java/" NAMES_FILE, path);
}

char *recording_about_path(const char *path)
{
    return must_format("%s.java/" ABOUT_FILE, path);
}

char *recording_pending_path(const char *path)
{
    return must_format("%s.java/" PENDING_FILE, path);
}

char *recording_old_path(const char *path)
{
    return must_format("%s.old", path);
}

int recording_check_replaceable(const char *path, struct error *err)
{
    char *directory = recording_directory(path);
    DIR *entries = opendir(directory);
    bool is_ours = entries || errno == ENOENT;
    for (struct dirent *entry; is_ours && entries && (entry = readdir(entries));)
        is_ours = strstr(entry->d_name, HISTORY_SUFFIX) || strcmp(entry->d_name, "jit") == 0 ||
                  strcmp(entry->d_name, NAMES_FILE) == 0 || strstr(entry->d_name, ABOUT_FILE) ||
                  strcmp(entry->d_name, PENDING_FILE) == 0 || !entry->d_name[strspn(entry->d_name, ".")];
    if (entries)
        closedir(entries);
    if (!is_ours)
        fail(err, -EEXIST, TEXT("%s is in the way, and is not a recording of yours", directory),
             "move it, or record under another name with -o");
    free(directory);
    return is_ours ? 0 : -EEXIST;
}

void recording_remove(const char *path)
{
    char *directory = recording_directory(path);
    unlink(path);
    remove_tree(directory);
    free(directory);
}

int recording_move(const char *from, const char *to, struct error *err)
{
    char *old_directory = recording_directory(from), *new_directory = recording_directory(to);
    recording_remove(to);
    int rc = 0;
    if (rename(from, to) < 0 || (rename(old_directory, new_directory) < 0 && errno != ENOENT))
        rc = fail(err, -errno, TEXT("cannot move the recording %s to %s: %s", from, to, strerror(errno)),
                  output_remedy(-errno));
    free(old_directory);
    free(new_directory);
    return rc;
}
