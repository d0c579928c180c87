#include "attach/views/page_findings.h"

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/base/json_text.h"
#include "attach/views/why.h"

/* A folded stack cannot hold a semicolon, so the page's names have colons instead. */
static json_t *json_name(const char *name)
{
    char *shown = must_format("%s", name ? name : "");
    for (char *at = shown; (at = strchr(at, ';'));)
        *at = ':';
    json_t *json = json_text(shown);
    free(shown);
    return json;
}

static json_t *json_finding(const struct finding *finding, const struct about_jvm *jvm,
                            const struct about *about)
{
    const struct finding_view *view = &finding->view;
    uint64_t from = finding->from > about->start ? finding->from - about->start : 0,
             to = finding->to > about->start ? finding->to - about->start : 0;
    const char *label = TEXT("%s (%d)", jvm->main && *jvm->main ? jvm->main : "JVM", jvm->pid);
    return json_pack("{so so sI sI ss si so so so}", "text", json_text(finding->headline), "detail",
                     json_text(finding->detail), "from", (json_int_t)(from / MILLISECOND), "to",
                     (json_int_t)((to + MILLISECOND - 1) / MILLISECOND), "event",
                     view->event == EVENT_KERNEL ? "cpu" : event_type_name(view->event), "pid", jvm->pid,
                     "jvm", json_text(arrlen(about->jvms) > 1 ? label : ""), "pool", json_name(view->pool),
                     "method", json_name(view->frame));
}

static json_t *json_growth(const struct growth *growth, const struct verdict *verdict)
{
    char *command = why_growth_command(verdict, growth);
    json_t *json = json_text(TEXT("%s: see `%s`.", growth->headline, command));
    free(command);
    return json;
}

json_t *page_findings_json(const struct verdict *verdicts, const struct about *about)
{
    if (arrlen(verdicts) == 0)
        return json_null();
    json_t *findings = json_array(), *unjudged = json_array(), *growth = json_array();
    for (const struct verdict *verdict = verdicts; verdict < verdicts + arrlen(verdicts); verdict++) {
        for (size_t i = 0; i < arrlenu(verdict->findings); i++)
            json_array_append_new(findings, json_finding(&verdict->findings[i], &verdict->jvm, about));
        for (size_t i = 0; i < arrlenu(verdict->growths); i++)
            json_array_append_new(growth, json_growth(&verdict->growths[i], verdict));
        for (size_t i = 0; i < arrlenu(verdict->unjudged); i++)
            json_array_append_new(unjudged, json_text(verdict->unjudged[i]));
    }
    return json_pack("{so so so}", "findings", findings, "growth", growth, "unjudged", unjudged);
}
