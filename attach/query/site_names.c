#include "attach/query/site_names.h"

#include "attach/base/collections.h"

void site_names_init(struct site_names *names, struct recording *recording)
{
    *names = (struct site_names){ recording, .namer.with_signatures = recording->selection.with_signatures };
    stored_names_rewind(&recording->names);
    if (site_names_need_perf(names))
        perf_names_init(&names->perf, recording);
}

/* Generated code without a history has names only in a map file, which perf knows where to find. */
bool site_names_need_perf(const struct site_names *names)
{
    struct recording *recording = names->recording;
    bool needs = !recording->has_names;
    for (ptrdiff_t i = 0; i < hmlen(recording->side.generated); i++)
        needs |= !recording_has_history(recording, recording->side.generated[i].key);
    return needs;
}

static bool is_for_perf(const struct site_names *names, const struct sample *sample, const struct site *site)
{
    return names->perf.recording && (site->is_generated ? !sample->history : !names->recording->has_names);
}

/* After a call that never returns, the return address lies in the next function. Maps allow for that. */
static uint64_t instruction_of(const struct site *site)
{
    return *site->address - (site->is_caller && !site->is_generated);
}

static size_t ask(struct site_names *names, const struct sample *sample, const struct site *site)
{
    uint32_t epoch = site->in_kernel ? 0 : perf_names_epoch(&names->perf, sample->time);
    return perf_names_ask(&names->perf, (struct perf_question){ instruction_of(site), sample->pid, epoch });
}

static void expect_sites(struct site_names *names, const struct sample *sample, const struct site *sites)
{
    for (size_t i = 0; i < arrlenu(sites); i++)
        if (is_for_perf(names, sample, &sites[i]))
            ask(names, sample, &sites[i]);
}

void site_names_expect(struct site_names *names, const struct sample *sample)
{
    const struct holder *holder = sample_holder(sample);
    expect_sites(names, sample, sample->sites);
    if (holder)
        expect_sites(names, sample, holder->sites);
}

/* A recording with names of its own is worth showing without the few that perf would add. */
int site_names_prepare(struct site_names *names, struct error *err)
{
    int rc = perf_names_answer(&names->perf, err);
    return names->recording->has_names ? 0 : rc;
}

bool site_names_move_to(struct site_names *names, uint64_t time)
{
    uint32_t before = names->epoch;
    names->epoch = names->perf.recording ? perf_names_epoch(&names->perf, time) : 0;
    return stored_names_advance(&names->recording->names, time) || names->epoch != before;
}

/* symbol and path may be NULL or empty. */
static void add_native_frame(struct site_names *names, const struct site *site, const char *symbol,
                             const char *path, struct frame **frames)
{
    const char *file = path && *path ? basename(path) : "[unknown]";
    enum frame_kind kind = site->in_kernel                                          ? FRAME_KERNEL
                           : strncmp(file, "libjvm.so", 9) == 0                     ? FRAME_JVM
                           : site->is_generated                                     ? FRAME_JAVA
                           : strncmp(file, "perf-", 5) == 0 && strstr(file, ".map") ? FRAME_JAVA
                                                                                    : FRAME_NATIVE;
    struct frame frame = { symbol, path && kind != FRAME_JAVA ? path : "", 0, kind };
    char bracketed[TEXT_SIZE];
    if (!symbol || !*symbol)
        frame.name = kind == FRAME_JAVA ? UNKNOWN_CODE
                     : *file == '['     ? file
                                        : text_format(bracketed, "[%s]", file);
    frame_namer_add(&names->namer, frame, frames);
}

/* Of the frames with a Java kind, only a method has a dot in its name. */
static void note_lack_of_signature(struct site_names *names, const struct site *site,
                                   const struct frame *frame)
{
    if (frame_kind_is_java(frame->kind) && strchr(frame->name, '.') &&
        !(site->code && site->code->load->flags & LOAD_HAS_DESCRIPTORS))
        names->recording->lacks_signatures = true;
}

void site_names_add(struct site_names *names, const struct sample *sample, const struct site *site,
                    struct frame **frames)
{
    if (site->code) {
        frame_namer_add_code(&names->namer, site->code->load, *site->address, frames);
    } else if (is_for_perf(names, sample, site)) {
        size_t question = ask(names, sample, site);
        const struct perf_name *name = &names->perf.questions[question].value;
        add_native_frame(names, site, name->symbol, name->file, frames);
    } else if (site->is_generated) {
        frame_namer_add(&names->namer, (struct frame){ UNKNOWN_CODE, "", 0, FRAME_OTHER }, frames);
    } else {
        const struct stored_name *name = stored_names_find(
            &names->recording->names, site->in_kernel ? KERNEL_PID : sample->pid, instruction_of(site));
        add_native_frame(names, site, name ? name->name : NULL, name ? name->file : NULL, frames);
    }
    if (names->namer.with_signatures)
        note_lack_of_signature(names, site, &arrlast(*frames));
}

void site_names_free(struct site_names *names)
{
    frame_namer_free(&names->namer);
    perf_names_free(&names->perf);
}
