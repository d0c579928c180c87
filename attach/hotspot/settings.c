#include "attach/hotspot/settings.h"

#include <elf.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "agent/shared/agent_file.h"
#include "agent/shared/known_crashes.h"
#include "agent/shared/options.h"
#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/hotspot/command_line.h"
#include "attach/hotspot/vm_structs.h"
#include "attach/os/mapped_file.h"
#include "attach/os/symbols/elf_file.h"

#define RELEASE_FILE_MAX 65536

/* JEP 451 announces that a later one will refuse them by default. */
#define LAST_JDK_KNOWN_TO_ALLOW_AGENTS 27

int jvm_flag(struct jvm *jvm, const char *name, bool default_value)
{
    struct vm_structs *structs = jvm_structs(jvm);
    int value = structs ? vm_flag(structs, name) : VM_MISSING;
    if (value != VM_MISSING)
        return value;
    struct command_line line;
    command_line_read(jvm, &line);
    value = command_line_flag(&line, name, line.incomplete ? FLAG_UNKNOWN : default_value);
    command_line_free(&line);
    return value;
}

uint64_t jvm_number_flag(struct jvm *jvm, const char *name)
{
    uint64_t address = jvm_structs(jvm) ? vm_flag_address(jvm->structs, name) : 0;
    return address ? jvm_read_number(jvm->memory, address, 0, 8) : 0;
}

/* The counters spare most JVMs the reading of all their flags. */
static bool may_have_option(const struct jvm *jvm, const char *word)
{
    const char *options = command_line_in_counters(&jvm->counters);
    return !options || strstr(options, word);
}

bool jvm_refuses_agents(struct jvm *jvm)
{
    return (may_have_option(jvm, "EnableDynamicAgentLoading") ||
            jvm_version(jvm).feature > LAST_JDK_KNOWN_TO_ALLOW_AGENTS) &&
           jvm_flag(jvm, "EnableDynamicAgentLoading", true) == 0;
}

static bool has_option(const struct jvm *jvm, const char *prefix)
{
    struct command_line line;
    command_line_read(jvm, &line);
    bool found = false;
    for (size_t i = 0; i < arrlenu(line.options); i++)
        found |= strncmp(line.options[i], prefix, strlen(prefix)) == 0;
    command_line_free(&line);
    return found;
}

/* The counters lie in DIRECTORY/hsperfdata_USER/PID. NULL if there are none. */
static char *directory_of_counters(const struct jvm *jvm)
{
    if (jvm->detected.is_hidden && jvm->counters.bytes)
        return must_format("/tmp");
    const char *path = process_inner_path(&jvm->process, jvm->detected.hsperfdata.path);
    const char *slash = strrchr(path, '/');
    slash = slash ? memrchr(path, '/', (size_t)(slash - path)) : NULL;
    return slash ? must_strndup(path, (size_t)(slash - path)) : NULL;
}

/* An older JDK may have been told to ignore the option, so that alone decides nothing. */
static char *find_socket_directory(struct jvm *jvm)
{
    char *seen = may_have_option(jvm, "AltTempDir") ? directory_of_counters(jvm) : must_format("/tmp");
    if (seen && (strcmp(seen, "/tmp") == 0 || !jvm_structs(jvm)))
        return seen;
    free(seen);
    if (!jvm_structs(jvm) && has_option(jvm, "-XX:AltTempDir="))
        return NULL;
    char path[PATH_MAX] = "";
    uint64_t value = jvm_number_flag(jvm, "AltTempDir");
    if (value)
        vm_read_text(jvm->structs, value, path, sizeof(path));
    return must_format("%s", path[0] == '/' ? path : "/tmp");
}

int jvm_socket_directory(struct jvm *jvm)
{
    if (!jvm->socket_path && (jvm->socket_path = find_socket_directory(jvm)))
        jvm->socket_dir = files_locate(jvm->root, jvm->socket_path);
    return jvm->socket_path ? jvm->socket_dir : -ENODATA;
}

int jvm_attach_disabled(struct jvm *jvm)
{
    const char *capabilities = hsperfdata_text(&jvm->counters, "sun.rt.jvmCapabilities");
    return capabilities && *capabilities ? *capabilities == '0'
                                         : jvm_flag(jvm, "DisableAttachMechanism", false);
}

/* libjvm.so lies in lib/server, or in jre/lib/amd64/server. */
static void read_release_file(const struct jvm *jvm, struct jvm_version *version)
{
    static const char key[] = "JAVA_VERSION=\"";
    char *dir = must_format("%s", process_inner_path(&jvm->process, jvm->detected.libjvm.path));
    char *slash;
    for (int level = 0; level < 5 && !version->text[0] && (slash = strrchr(dir, '/')); level++) {
        *slash = '\0';
        char *path = must_format("%s/release", dir), *text;
        const char *at = jvm_read_file(jvm, path, RELEASE_FILE_MAX, &text) ? NULL : strstr(text, key);
        if (at)
            snprintf(version->text, sizeof(version->text), "%.*s", (int)strcspn(at + strlen(key), "\"\n"),
                     at + strlen(key));
        free(text);
        free(path);
    }
    free(dir);
}

/* JDK 8 calls itself 25.UPDATE-bBUILD here. */
static void read_release_string(const struct jvm *jvm, struct jvm_version *version)
{
    char release[sizeof(version->text)];
    int64_t pointer = vm_field(jvm->structs, "Abstract_VM_Version::_s_vm_release");
    vm_read_text(jvm->structs, jvm_read_number(jvm->memory, 0, pointer, 8), release, sizeof(release));
    if (jdk8_update(release) >= 0)
        snprintf(version->text, sizeof(version->text), "1.8.0_%ld", jdk8_update(release));
    else
        snprintf(version->text, sizeof(version->text), "%.*s", (int)strcspn(release, "+"), release);
}

struct jvm_version jvm_version(struct jvm *jvm)
{
    struct jvm_version version = { 0 };
    const char *text = hsperfdata_text(&jvm->counters, "java.property.java.version");
    if (text)
        snprintf(version.text, sizeof(version.text), "%s", text);
    else if (jvm_structs(jvm))
        read_release_string(jvm, &version);
    else
        read_release_file(jvm, &version);

    char *at;
    bool old_scheme = strncmp(version.text, "1.", 2) == 0;
    version.feature = strtol(version.text + (old_scheme ? 2 : 0), &at, 10);
    if (*at == '.' && (at = strchr(at + 1, old_scheme ? '_' : '.')))
        version.update = strtol(at + 1, NULL, 10);
    return version;
}

/* The agent goes by HotSpot's own version, which a vendor may have set apart from the JDK's. */
bool jvm_has_known_crashes(struct jvm *jvm)
{
    const char *hotspot = hsperfdata_text(&jvm->counters, "java.property.java.vm.version");
    if (hotspot)
        return has_known_crashes(hotspot);
    struct jvm_version version = jvm_version(jvm);
    return version.feature == 8 && version.update < FIRST_SAFE_JDK8_UPDATE;
}

char *jvm_main(const struct jvm *jvm)
{
    /* The counter holds the arguments too, after a space; the command line knows of spaces in a path. */
    const char *command = hsperfdata_text(&jvm->counters, "sun.rt.javaCommand");
    struct command_line line;
    command_line_read(jvm, &line);
    bool agrees = line.main && (!command || strncmp(command, line.main, strlen(line.main)) == 0);
    char *main = agrees ? must_format("%s", line.main)
                        : must_strndup(command ? command : "", command ? strcspn(command, " ") : 0);
    command_line_free(&line);
    return main;
}

/* -agentlib:NAME stands for libNAME.so. */
static bool loads_our_agent(const struct jvm *jvm, const char *option, size_t size)
{
    const char *colon = memchr(option, ':', size);
    if (strncmp(option, "-agent", 6) != 0 || !colon)
        return false;
    const char *library = TEXT("%.*s", (int)(option + size - colon - 1), colon + 1),
               *name = basename(library);
    return is_agent_name(name, strlen(name)) || strcmp(name, jvm->detected.renamed_agent) == 0 ||
           strcmp(TEXT("lib%s.so", name), jvm->detected.renamed_agent) == 0;
}

static bool loads_only_our_hooks(const struct jvm *jvm, const char *option)
{
    struct options options;
    char problem[OPTIONS_ERROR_MAX];
    const char *end = strchr(option, '=');
    return end && loads_our_agent(jvm, option, (size_t)(end - option)) &&
           options_parse(end + 1, &options, problem) == 0 && options.action == ACTION_NATIVE_MEMORY;
}

bool jvm_has_other_agent(const struct jvm *jvm)
{
    struct command_line line;
    command_line_read(jvm, &line);
    bool found = jvm->detected.jdk_agent;
    for (size_t i = 0; i < arrlenu(line.options); i++)
        found |= strncmp(line.options[i], "-agent", 6) == 0 && !loads_only_our_hooks(jvm, line.options[i]);
    command_line_free(&line);
    return found;
}

char *jvm_startup_agent_options(const struct jvm *jvm)
{
    struct command_line line;
    command_line_read(jvm, &line);
    char *found = NULL;
    for (ptrdiff_t i = arrlen(line.options) - 1; i >= 0 && !found; i--) {
        const char *option = line.options[i], *end = strchrnul(option, '=');
        if (loads_our_agent(jvm, option, (size_t)(end - option)))
            found = must_format("%s", *end ? end + 1 : "");
    }
    command_line_free(&line);
    return found;
}

bool jvm_is_foreign(const struct jvm *jvm)
{
    Elf64_Ehdr theirs;
    const Elf64_Ehdr *ours = elf_own_header();
    int fd = jvm_open_libjvm(jvm);
    bool readable = fd >= 0 && read(fd, &theirs, sizeof(theirs)) == sizeof(theirs);
    close_fd(&fd);
    return readable &&
           (theirs.e_ident[EI_CLASS] != ours->e_ident[EI_CLASS] || theirs.e_machine != ours->e_machine);
}
