/* Heat or a power limit that holds the clocks down. The job then lasts longer, and what is at stake
 * is the machine's idle power over the time that it lost. */
#include <math.h>
#include <stdlib.h>

#include "analysis/findings/rules.h"
#include "analysis/readings/sensor_readings.h"
#include "analysis/statistics.h"
#include "sensor/nvml_api.h"

static const double LEAST_THROTTLED_S = 1, LEAST_THROTTLED_SHARE = 0.1;

/* A card at full load touches its power limit by design. */
static const double LEAST_CAPPED_SHARE = 0.5;

/* A call shows the slowdown if it fills this much of the throttled time, and ran in both states. */
static const double LEAST_WITNESS_SHARE = 0.25;
enum { FEWEST_CALLS = 5 };

static const double LEAST_SLOWDOWN = 1.05;

typedef struct {
    const jf_sensor_info *sensor;
    jf_stretches stretches;
    double seconds;
    int64_t reasons; /* NVML's; 0 if the sensor gives none. */
} episode;

typedef struct {
    const char *name;
    jf_moments free_s, throttled_s;
} witness;

static bool find_stretches(const jf_inspection *run, const jf_recorded_series *series, episode *e) {
    const bool is_count = series->series.quantity == JF_THROTTLE_COUNT;
    for (size_t i = 1; i < series->samples.count; i++) {
        const jf_sample before = series->samples.items[i - 1], now = series->samples.items[i];
        const size_t earlier_count = e->stretches.count;
        if ((is_count ? now.raw > before.raw : now.raw != 0) &&
            !jf_add_stretch(run, &e->stretches, before.time_ns, now.time_ns))
            return false;
        /* An imported flag is 1, which is no reason that is kept. */
        if (!is_count && e->stretches.count > earlier_count)
            e->reasons |= now.raw & ~INT64_C(1);
    }
    e->seconds = jf_join_stretches(&e->stretches);
    return true;
}

static double throttled_total_s(const witness *call) {
    return call->throttled_s.count * call->throttled_s.mean;
}

static void time_calls(const jf_inspection *run, const episode *e, const jf_recorded_thread *thread,
                       witness *of_label) {
    for (size_t i = 0; i < thread->spans.count; i++) {
        const jf_recorded_span span = thread->spans.items[i];
        if (span.start_ns < run->start_ns || span.end_ns > run->end_ns)
            continue;
        const double seconds = jf_seconds(span.end_ns - span.start_ns);
        const double inside_s = jf_covered_seconds(&e->stretches, span.start_ns, span.end_ns);
        if (inside_s == 0)
            jf_moments_add(&of_label[span.label].free_s, seconds);
        else if (inside_s >= seconds)
            jf_moments_add(&of_label[span.label].throttled_s, seconds);
    }
}

/* The name stays NULL if no call will do. */
static bool find_witness(const jf_inspection *run, const episode *e, witness *best) {
    const jf_recording *recording = run->recording;
    witness *of_label = calloc(recording->labels.count + 1, sizeof *of_label);
    if (!of_label)
        return false;
    for (size_t t = 0; t < recording->threads.count; t++)
        time_calls(run, e, &recording->threads.items[t], of_label);
    for (size_t i = 0; i < recording->labels.count; i++) {
        witness call = of_label[i];
        call.name = recording->labels.items[i].name;
        if (*call.name && jf_names_a_call(call.name) && call.free_s.count >= FEWEST_CALLS &&
            call.throttled_s.count >= FEWEST_CALLS &&
            throttled_total_s(&call) >=
                fmax(LEAST_WITNESS_SHARE * e->seconds, throttled_total_s(best)))
            *best = call;
    }
    free(of_label);
    return true;
}

static bool is_slower(const witness *call) {
    const jf_moments *usual = &call->free_s, *slow = &call->throttled_s;
    const double error_s = sqrt(jf_square(jf_moments_deviation(usual)) / usual->count +
                                jf_square(jf_moments_deviation(slow)) / slow->count);
    return slow->mean >= LEAST_SLOWDOWN * usual->mean &&
           slow->mean - usual->mean > jf_student_95(fmin(usual->count, slow->count) - 1) * error_s;
}

static const char *temperature_text(const jf_inspection *run, const episode *e, jf_arena *texts) {
    const jf_recorded_series *series =
        jf_recording_find(run->recording, e->sensor->name, JF_TEMPERATURE);
    double most_celsius = NAN;
    for (size_t i = 0; series && i < series->samples.count; i++) {
        const jf_sample sample = series->samples.items[i];
        if (run->start_ns <= sample.time_ns && sample.time_ns <= run->end_ns)
            most_celsius = fmax(most_celsius, (double)sample.raw * series->series.unit);
    }
    return isnan(most_celsius) ? "" : jf_arena_printf(texts, ", at up to %.0f C", most_celsius);
}

static const char *slowdown_text(const jf_inspection *run, const witness *call, double lost_s,
                                 jf_arena *texts) {
    if (!call->name)
        return jf_arena_printf(texts,
                               "No call shows how much slower it ran, so at most the idle power of "
                               "that time is at stake: %.3g W.",
                               run->idle_watts);
    return jf_arena_printf(texts,
                           "%s then took %.4g ms against %.4g ms, so about %.2f s were lost, at an "
                           "idle power of %.3g W.",
                           call->name, 1e3 * call->throttled_s.mean, 1e3 * call->free_s.mean,
                           lost_s, run->idle_watts);
}

static bool judge(jf_inspection *run, const episode *e, jf_report *summary) {
    const bool is_capped = e->reasons == JF_NVML_POWER_CAP;
    const double share = e->seconds / run->seconds;
    if (e->seconds < LEAST_THROTTLED_S || share < LEAST_THROTTLED_SHARE)
        return true;
    witness call = {0};
    if (!find_witness(run, e, &call) || !jf_inspect_sensors(run))
        return false;
    if (call.name ? !is_slower(&call) : is_capped && share < LEAST_CAPPED_SHARE)
        return true;
    const double lost_s =
        e->seconds * (call.name ? 1 - call.free_s.mean / call.throttled_s.mean : 1);
    const double joules = lost_s * run->idle_watts;
    if (!(joules > JF_LEAST_STAKE_SHARE * run->joules))
        return true;
    jf_arena *texts = &summary->arena;
    const char *heat = temperature_text(run, e, texts);
    const char *slowdown = slowdown_text(run, &call, lost_s, texts);
    return heat && slowdown &&
           jf_add_finding(
               summary,
               (jf_finding){
                   "throttling",
                   jf_arena_printf(texts, "%s is throttled%s", e->sensor->name,
                                   is_capped ? " by its power limit" : ""),
                   jf_arena_printf(texts, "It was held back for %.2f s of %.2f s (%.0f%%)%s. %s",
                                   e->seconds, run->seconds, 100 * share, heat, slowdown),
                   is_capped ? "This is usual at full load. Compare the joules at a few limits "
                               "(nvidia-smi -pl): a lower one often costs less."
                             : "Check the cooling and the power supply, or set a power limit that "
                               "it can hold. Use --settle before runs that you compare.",
                   joules, .estimated = true, .row = call.name ? call.name : ""});
}

bool jf_find_throttling(jf_inspection *run, jf_report *summary) {
    const jf_recording *recording = run->recording;
    bool ok = true;
    for (size_t i = 0; ok && i < recording->series.count; i++) {
        const jf_recorded_series *series = &recording->series.items[i];
        const jf_quantity quantity = series->series.quantity;
        episode e = {.sensor = &series->series.sensor};
        if ((quantity == JF_THROTTLED || quantity == JF_THROTTLE_COUNT) &&
            !jf_sensor_is_left_out(recording, e.sensor->name))
            ok = find_stretches(run, series, &e) && judge(run, &e, summary);
        free(e.stretches.items);
    }
    return ok;
}
