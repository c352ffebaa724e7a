#include "analysis/isolation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/readings/energy_curve.h"
#include "analysis/runs/energy_mean.h"
#include "base/size.h"

/* The end of a tail is looked for in steps of this, or of the sensor's resolution. */
static const double TAIL_STEP_S = 0.1;
enum { MOST_TAIL_STEPS = 10000 };

/* A tail is looked for among this many spans that start in the nanosecond of the call's end. */
enum { MOST_STARTING_WITH_TAIL = 64 };

typedef struct {
    const jf_recorded_span *settling, *call, *tail;
} isolation;

double jf_most_resting_watts(double mean_watts, double deviation_watts) {
    return mean_watts + fmax(2 * deviation_watts, 0.02 * mean_watts);
}

/* NaN where over a twentieth of the time has no reading. */
static double watts_between(const jf_energy_curve *curve, int64_t start_ns, int64_t end_ns) {
    const jf_integral part = jf_curve_between(curve, start_ns, end_ns);
    const double covered_s = jf_seconds(part.covered_ns);
    return covered_s > 0.95 * jf_seconds(end_ns - start_ns) ? part.joules / covered_s : NAN;
}

static double joules_in(const jf_energy_curve *curve, const jf_recorded_span *span) {
    return span->end_ns == span->start_ns ? 0
                                          : watts_between(curve, span->start_ns, span->end_ns) *
                                                jf_seconds(span->end_ns - span->start_ns);
}

static double tail_seconds(const jf_energy_curve *curve, const jf_recorded_span *tail,
                           double most_watts) {
    const int64_t finest_ns = (int64_t)(fmin(fmax(TAIL_STEP_S, curve->resolution_s), 1e6) * 1e9);
    const int64_t step_ns = JF_MAX(finest_ns, (tail->end_ns - tail->start_ns) / MOST_TAIL_STEPS);
    int64_t end_ns = tail->start_ns;
    while (end_ns < tail->end_ns && watts_between(curve, end_ns, end_ns + step_ns) > most_watts)
        end_ns += step_ns;
    return jf_seconds(JF_MIN(end_ns, tail->end_ns) - tail->start_ns);
}

static void add_share(const jf_energy_curve *curve, isolation spans, double scale_doubt,
                      jf_isolated *sum) {
    /* A slow sensor smears the call's start into the end of the wait. */
    const int64_t rest_end_ns =
        spans.call->start_ns - (int64_t)(fmin(curve->resolution_s, 1) * 1e9);
    const int64_t rest_ns =
        JF_MIN(rest_end_ns - spans.settling->start_ns, JF_RESTING_WINDOW_S * JF_NS_PER_S);
    const int64_t batch_ns = JF_MAX(rest_ns / JF_RESTING_BATCHES, 1);
    jf_moments rest = {0};
    for (int64_t i = 0; i < JF_RESTING_BATCHES; i++)
        jf_moments_add(&rest, watts_between(curve, rest_end_ns - (i + 1) * batch_ns,
                                            rest_end_ns - i * batch_ns));
    const double deviation_watts = jf_moments_deviation(&rest);
    const double call_j = joules_in(curve, spans.call), tail_j = joules_in(curve, spans.tail);
    const double whole_s = jf_seconds(spans.tail->end_ns - spans.call->start_ns);
    const double net_j = call_j + tail_j - rest.mean * whole_s;
    sum->joules += call_j;
    sum->net_joules += call_j - rest.mean * sum->seconds;
    sum->tail_net_joules += tail_j - rest.mean * (whole_s - sum->seconds);
    sum->tail_seconds =
        fmax(sum->tail_seconds,
             tail_seconds(curve, spans.tail, jf_most_resting_watts(rest.mean, deviation_watts)));

    /* The error of the resting power, and the noise that goes on during the call. */
    const double margin_j = jf_student_95(JF_RESTING_BATCHES - 1) * deviation_watts *
                            sqrt(whole_s * (whole_s / JF_RESTING_BATCHES + jf_seconds(batch_ns)));
    jf_energy *whole = &sum->with_tail;
    const double below_j = hypot(whole->net_joules - whole->net_joules_low,
                                 hypot(margin_j, net_j * (1 - 1 / scale_doubt)));
    const double above_j = hypot(whole->net_joules_high - whole->net_joules,
                                 hypot(margin_j, net_j * (scale_doubt - 1)));
    const double all_net_j = whole->net_joules + net_j;
    *whole = (jf_energy){whole->joules + call_j + tail_j, all_net_j, all_net_j - below_j,
                         all_net_j + above_j};
}

/* The first that starts at the time, or later. */
static const jf_recorded_span *first_from(const jf_recorded_span *first,
                                          const jf_recorded_span *end, int64_t time_ns) {
    while (first < end) {
        const jf_recorded_span *middle = first + (end - first) / 2;
        if (middle->start_ns < time_ns)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

/* A call whose wait was cut short has no tail, and does not count as isolated. */
static bool find_isolation(const jf_recording *recording, const jf_recorded_span *settling,
                           const jf_recorded_span *end, isolation *found) {
    const jf_recorded_label *labels = recording->labels.items;
    const jf_recorded_span *call = settling + 1;
    if (call == end || call->start_ns != settling->end_ns ||
        strcmp(labels[settling->label].name, JF_SETTLING_NAME) != 0)
        return false;
    const jf_recorded_span *first = first_from(call + 1, end, call->end_ns);
    for (const jf_recorded_span *next = first;
         next < end && next - first < MOST_STARTING_WITH_TAIL && next->start_ns == call->end_ns;
         next++) {
        *found = (isolation){settling, call, next};
        if (strcmp(labels[next->label].name, JF_TAIL_NAME) == 0)
            return true;
    }
    return false;
}

static bool has_settling(const jf_recording *recording) {
    for (size_t i = 0; i < recording->labels.count; i++)
        if (strcmp(recording->labels.items[i].name, JF_SETTLING_NAME) == 0)
            return true;
    return false;
}

bool jf_add_isolated_calls(const jf_recording *recording, const jf_readings *readings,
                           double scale_doubt, jf_report *summary) {
    if (!has_settling(recording))
        return true;
    jf_energy_curve curve;
    bool ok = jf_curve_of_readings(readings, &curve);
    size_t count = 0;
    for (size_t t = 0; t < recording->threads.count; t++) {
        const jf_recorded_span *spans = recording->threads.items[t].spans.items;
        const size_t span_count = recording->threads.items[t].spans.count;
        isolation found;
        for (size_t i = 0; ok && i < span_count; i++) {
            if (!find_isolation(recording, spans + i, spans + span_count, &found))
                continue;
            const jf_isolated call = {.name = recording->labels.items[found.call->label].name,
                                      .calls = 1,
                                      .seconds =
                                          jf_seconds(found.call->end_ns - found.call->start_ns)};
            ok = count < summary->isolated.count || jf_array_push(&summary->isolated, call);
            if (ok)
                add_share(&curve, found, scale_doubt, &summary->isolated.items[count++]);
        }
    }
    free(curve.pieces.items);
    return ok;
}

static void add_call(jf_isolated *mean, jf_energy_mean *with_tail, const jf_isolated *call) {
    const double share = 1 / ++mean->calls;
    mean->seconds += share * (call->seconds - mean->seconds);
    mean->joules += share * (call->joules - mean->joules);
    mean->net_joules += share * (call->net_joules - mean->net_joules);
    mean->tail_seconds += share * (call->tail_seconds - mean->tail_seconds);
    mean->tail_net_joules += share * (call->tail_net_joules - mean->tail_net_joules);
    jf_energy_mean_add(with_tail, call->with_tail);
}

bool jf_average_isolated_calls(jf_report *report) {
    jf_text_set names = {0};
    JF_ARRAY(jf_energy_mean) with_tail = {0};
    bool ok = true;
    for (size_t i = 0; i < report->sources.count; i++) {
        const jf_report *run = report->sources.items[i].summary;
        for (size_t c = 0; ok && c < run->isolated.count; c++) {
            const jf_isolated *call = &run->isolated.items[c];
            uint32_t number;
            ok = jf_text_set_add(&names, call->name, strlen(call->name), &number) &&
                 jf_array_reserve(&with_tail, (size_t)number + 1) &&
                 (number < report->isolated.count ||
                  jf_array_push(&report->isolated, (jf_isolated){.name = call->name}));
            if (!ok)
                break;
            add_call(&report->isolated.items[number], &with_tail.items[number], call);
            report->isolated.items[number].with_tail =
                jf_energy_mean_of(&with_tail.items[number], report->totals.estimated);
        }
    }
    free(with_tail.items);
    jf_text_set_free(&names);
    return ok;
}
