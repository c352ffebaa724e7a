#include "analysis/runs/comparable.h"

#include <math.h>

#include "analysis/run_notes.h"
#include "base/size.h"
#include "jouleflow/compare.h"

typedef enum { NOT_COVERED, MEASURED, ESTIMATED } coverage;

static coverage coverage_of(const jf_report *run, jf_sensor_kind kind) {
    coverage found = NOT_COVERED;
    for (size_t i = 0; i < run->sensors.count; i++) {
        const jf_sensor_info *info = run->sensors.items[i].info;
        if (info->in_total && info->kind == kind && found != ESTIMATED)
            found = info->estimated ? ESTIMATED : MEASURED;
    }
    return found;
}

static jf_status check_alike(const jf_source *first, const jf_source *run, jf_error *err) {
    static const char *const words[] = {
        [NOT_COVERED] = "not covered", [MEASURED] = "measured", [ESTIMATED] = "estimated"};
    if (run->summary->totals.partial)
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "the job of %s is partial, so it cannot be compared. %s", run->path,
                       *run->layout->lack ? run->layout->lack : "A node has no energy reading.");
    if (!run->complete)
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "%s has no complete run: its job failed, or was cut short", run->path);
    if (isnan(run->summary->totals.energy.joules))
        return jf_fail(err, JF_BAD_ARGUMENT, "%s has a run with no energy reading", run->path);
    for (jf_sensor_kind kind = JF_KIND_CPU; kind <= JF_KIND_OTHER; kind++) {
        const coverage a = coverage_of(first->summary, kind), b = coverage_of(run->summary, kind);
        if (a != b)
            return jf_fail(err, JF_BAD_ARGUMENT,
                           "cannot compare %s, so the result is inconclusive: the %s is %s in %s, "
                           "and %s in %s",
                           first->summary->totals.estimated != run->summary->totals.estimated
                               ? "an estimate with a measurement"
                               : "totals of different parts",
                           jf_sensor_kind_name(kind), words[a], first->path, words[b], run->path);
    }
    return JF_OK;
}

static jf_status check_side(const jf_report *base, const jf_report *side, jf_error *err) {
    if (side->key != base->key || side->key == JF_BY_TREE)
        return jf_fail(
            err, JF_BAD_ARGUMENT,
            "a comparison needs both sides by name, site, type, phase, epoch, rank or node");
    if (strcmp(side->totals.unit, base->totals.unit) != 0)
        return jf_fail(err, JF_BAD_ARGUMENT, "a comparison needs both sides per the same unit");
    if (side->variants.count > 1 && side->points.count <= 1)
        return jf_fail(
            err, JF_BAD_ARGUMENT,
            "the runs of one side have different labels; choose one with --where label=NAME");
    if (side->points.count > 1)
        return jf_fail(err, JF_BAD_ARGUMENT, "%s is a sweep; choose one of its points with --where",
                       side->sources.items[0].path);
    for (size_t i = 0; i < side->sources.count; i++)
        JF_TRY(check_alike(&base->sources.items[0], &side->sources.items[i], err));
    return JF_OK;
}

jf_status jf_check_comparable(const jf_report *base, const jf_report *changed, jf_error *err) {
    JF_TRY(check_side(base, base, err));
    return check_side(base, changed, err);
}

static size_t sensors_in_total(const jf_report *run, jf_sensor_kind kind) {
    size_t count = 0;
    for (size_t i = 0; i < run->sensors.count; i++)
        count += run->sensors.items[i].info->in_total && run->sensors.items[i].info->kind == kind;
    return count;
}

/* Those of its last segment, since a requeued job may move to others. */
static size_t count_nodes(const jf_report *run) {
    const jf_source *stays = run->sources.items;
    size_t count = 0;
    for (size_t i = 0; i < run->sources.count; i++)
        count += jf_segment_of(stays[i].stay) == jf_segment_of(stays[run->sources.count - 1].stay);
    return JF_MAX(count, 1);
}

static void describe_other_parts(const jf_report *first, const jf_report *run, jf_line line) {
    static const struct {
        const char *note, *title;
    } parts[] = {{"cpu_name", "CPU"}, {"cpu_count", "number of CPUs"}, {"gpu_names", "GPU"}};
    if (!*line && count_nodes(first) != count_nodes(run))
        jf_line_append(
            line, "The runs had different hardware: the number of nodes was %zu, and then %zu.",
            count_nodes(first), count_nodes(run));
    for (size_t i = 0; !*line && i < JF_COUNT_OF(parts); i++) {
        const char *a = jf_note_value(&first->notes, parts[i].note),
                   *b = jf_note_value(&run->notes, parts[i].note);
        if (a && b && strcmp(a, b) != 0)
            jf_line_append(line, "The runs had different hardware: the %s was %s, and then %s.",
                           parts[i].title, a, b);
    }
    for (jf_sensor_kind kind = JF_KIND_CPU; !*line && kind <= JF_KIND_OTHER; kind++) {
        const size_t a = sensors_in_total(first, kind), b = sensors_in_total(run, kind);
        if (a != b)
            jf_line_append(line,
                           "The runs had different hardware: the number of %s sensors was %zu, "
                           "and then %zu.",
                           jf_sensor_kind_name(kind), a, b);
    }
}

/* A node is "HOST/BOOT ID". A reboot changes the second, and a container the first. */
static bool is_same_machine(const jf_report *a, const jf_report *b) {
    const char *a_boot = strchrnul(a->node_id, '/'), *b_boot = strchrnul(b->node_id, '/');
    const size_t length = (size_t)(a_boot - a->node_id);
    return !jf_note_value(&a->notes, "cpu_name") || !jf_note_value(&b->notes, "cpu_name") ||
           (length == (size_t)(b_boot - b->node_id) &&
            strncmp(a->node_id, b->node_id, length) == 0) ||
           (strlen(a_boot) > 1 && strcmp(a_boot, b_boot) == 0);
}

static bool share_a_machine(const jf_report *base, const jf_report *changed) {
    for (size_t i = 0; i < base->sources.count; i++)
        for (size_t k = 0; k < changed->sources.count; k++)
            if (is_same_machine(base->sources.items[i].summary, changed->sources.items[k].summary))
                return true;
    return false;
}

void jf_describe_other_hardware(const jf_report *base, const jf_report *changed,
                                bool across_machines, jf_line line) {
    const jf_report *sides[] = {base, changed}, *first = base->sources.items[0].summary;
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; i < sides[side]->sources.count; i++)
            describe_other_parts(first, sides[side]->sources.items[i].summary, line);
    if (!*line && !across_machines && !share_a_machine(base, changed))
        jf_line_append(line, "The runs had different hardware: two machines, which can differ by "
                             "several percent even if they are of one make (--across-machines "
                             "accepts that).");
}

bool jf_runs_are_paired(const jf_report *base, const jf_report *changed) {
    if (base->sources.count != changed->sources.count)
        return false;
    for (size_t i = 0; i < base->sources.count; i++) {
        const jf_source *a = &base->sources.items[i], *b = &changed->sources.items[i];
        if (strncmp(a->summary->study, JF_PAIRED_STUDY, strlen(JF_PAIRED_STUDY)) != 0 ||
            strcmp(a->summary->study, b->summary->study) != 0 || a->run_number != b->run_number)
            return false;
    }
    return true;
}

bool jf_rests_on_cpu_time(const jf_report *run) {
    for (size_t i = 0; i < run->sensors.count; i++)
        if (run->sensors.items[i].info->in_total && !run->sensors.items[i].info->estimated)
            return false;
    return run->net_watts_per_cpu > 0;
}
