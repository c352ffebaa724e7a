/* A machine's speed drifts, but its power for a given load hardly does. So seconds come from
 * comparing the blocks of each round, watts from the meter, and joules are their product. */
#include "tune/race.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "jouleflow/meter.h"

enum { MOST_ROUNDS = 15, FEWEST_ROUNDS = 3 };

/* A block should hold several readings of the sensor, and a GPU's are 0.1 s apart. */
static const double CPU_BLOCK_S = 0.08, GPU_BLOCK_S = 0.3, UNMETERED_BLOCK_S = 0.02,
                    SHORTEST_BLOCK_S = 0.01;

/* A meter first watches the idle machine, and afterwards analyses. */
static const double METER_S = 0.6;

typedef struct {
    jf_variant *variant;
    jf_feed_set feeds;
    jf_label label;
    double run_s, total_s, total_cpu_s;
    double seconds[MOST_ROUNDS]; /* For each sample. */
} entrant;

typedef struct {
    jf_tuner *t;
    entrant *entrants;
    size_t count, rounds;
    double until_share;
} race;

static const char LABEL_PREFIX[] = "jouleflow.tune.";

static double cpu_now_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return jf_seconds(jf_timespec_ns(now));
}

/* The first runs of a plan pack weights, fault pages in, and try steps side by side. */
static jf_status warm_up(jf_tuner *t, entrant *e) {
    const double long_run_s = 0.05;
    JF_TRY(jf_samples_take(&t->samples, (jf_batch){0, 1, (size_t)e->variant->setting.batch},
                           &e->feeds, t->err));
    for (int run = 0; run < 3 && (run < 1 || e->run_s < long_run_s); run++) {
        JF_TRY(jf_tuner_tell(t, "warming up"));
        const int64_t start_ns = jf_now_ns();
        JF_TRY(jf_variant_run(e->variant, &e->feeds, false, t->err));
        e->run_s =
            jf_seconds(jf_now_ns() - start_ns - e->variant->replica.worker.watch.planning_ns);
    }
    return JF_OK;
}

/* Timing every step would weigh on a small graph as it does not in service. */
static jf_status run_block(race *r, entrant *e, double block_s) {
    jf_run_watch *watch = &e->variant->replica.worker.watch;
    *watch = (jf_run_watch){.is_trial = true};
    const jf_span span = jf_span_begin(e->label);
    const double start_cpu_s = cpu_now_s();
    const int64_t start_ns = jf_now_ns();
    double runs = 0, took_s;
    jf_status status;
    do {
        status = jf_variant_run(e->variant, &e->feeds, false, r->t->err);
        took_s = jf_seconds(jf_now_ns() - start_ns);
        runs++;
    } while (status == JF_OK && took_s + took_s / runs / 2 < block_s);
    e->total_cpu_s += cpu_now_s() - start_cpu_s;
    jf_span_end(span);
    watch->monitor = e->variant->monitor;
    e->total_s += took_s;
    e->run_s = took_s / runs;
    e->seconds[r->rounds] = e->run_s / e->variant->setting.batch;
    return status;
}

static jf_status run_rounds(race *r, double longest_block_s) {
    const double left_s = jf_time_left_s(r->t, r->until_share);
    const double block_s = fmax(
        fmin(left_s / (double)(r->count * 2 * FEWEST_ROUNDS), longest_block_s), SHORTEST_BLOCK_S);
    for (double round_s = 0;
         r->rounds < MOST_ROUNDS && (!r->rounds || jf_time_left_s(r->t, r->until_share) > round_s);
         r->rounds++) {
        JF_TRY(jf_tuner_tell(r->t, "comparing %zu settings, round %zu", r->count, r->rounds + 1));
        const int64_t start_ns = jf_now_ns();
        /* A varied order and length keep a slow sensor from mistaking one entrant for the next. */
        const size_t first = jf_hash_mix(r->rounds) % r->count;
        for (size_t i = 0; i < r->count; i++) {
            const double stretch =
                0.75 + (double)(jf_hash_mix(r->rounds * r->count + i) % 64) / 128;
            JF_TRY(run_block(r,
                             &r->entrants[(first + (r->rounds % 2 ? r->count - i : i)) % r->count],
                             block_s * stretch));
        }
        round_s = jf_seconds(jf_now_ns() - start_ns);
    }
    return JF_OK;
}

static double median_of(const double *values, size_t count) {
    jf_history_point points[MOST_ROUNDS];
    for (size_t i = 0; i < count; i++)
        points[i].value = values[i];
    return jf_history_percentile(points, count, 50);
}

static void settle_times(const race *r) {
    double paces[MOST_ROUNDS] = {0}, shares[MOST_ROUNDS];
    for (size_t round = 0; round < r->rounds; round++) {
        for (size_t i = 0; i < r->count; i++)
            paces[round] += log(r->entrants[i].seconds[round]) / (double)r->count;
        paces[round] = exp(paces[round]);
    }
    for (const entrant *e = r->entrants; e < r->entrants + r->count; e++) {
        for (size_t round = 0; round < r->rounds; round++)
            shares[round] = e->seconds[round] / paces[round];
        e->variant->seconds = median_of(shares, r->rounds) * median_of(paces, r->rounds);
        e->variant->cpu_seconds = e->variant->seconds * e->total_cpu_s / e->total_s;
    }
}

static void settle_joules(const race *r, const jf_report *report) {
    r->t->tuning->is_estimated |= jf_report_totals(report)->estimated;
    const jf_row *row;
    for (size_t i = 0; (row = jf_report_row(report, i)); i++) {
        if (strncmp(row->name, LABEL_PREFIX, sizeof LABEL_PREFIX - 1) != 0)
            continue;
        const size_t index = strtoul(row->name + sizeof LABEL_PREFIX - 1, NULL, 10);
        const double joules =
            r->t->options.counts_net ? row->inclusive.net_joules : row->inclusive.joules;
        if (index < r->count && joules > 0)
            r->entrants[index].variant->joules =
                joules / row->seconds * r->entrants[index].variant->seconds;
    }
}

static jf_status run_metered(race *r, const char *path, double block_s) {
    jf_meter *meter;
    jf_report *report = NULL;
    const jf_meter_options options = {
        .size = sizeof options, .program = "jouleflow tune", .ignores_launcher = true};
    JF_TRY(jf_meter_start(path, &options, &meter, r->t->err));
    jf_status status = run_rounds(r, block_s);
    if (status == JF_OK)
        status = jf_meter_stop(meter, &report, r->t->err);
    jf_meter_free(meter);
    if (status == JF_OK) {
        settle_times(r);
        settle_joules(r, report);
    }
    jf_report_free(report);
    return status;
}

static jf_status run_in_folder(race *r, double block_s) {
    const char *parent = secure_getenv("TMPDIR");
    char folder[PATH_MAX], path[PATH_MAX + sizeof "/race.jf"];
    snprintf(folder, sizeof folder, "%s/jouleflow-tune-XXXXXX",
             parent && *parent ? parent : P_tmpdir);
    if (!mkdtemp(folder))
        return jf_fail_errno(r->t->err, "cannot make the folder %s", folder);
    snprintf(path, sizeof path, "%s/race.jf", folder);
    const jf_status status = run_metered(r, path, block_s);
    unlink(path);
    rmdir(folder);
    return status;
}

static jf_status run_race(race *r, jf_variant_list variants, bool finds_joules) {
    jf_tuner *t = r->t;
    double round_s = 0, block_s = CPU_BLOCK_S;
    r->until_share -= finds_joules ? METER_S / 2 / t->ticker.limit_s : 0;
    for (size_t i = 0; i < variants.count; i++) {
        jf_variant *variant = variants.items[i];
        variant->joules = variant->seconds = variant->cpu_seconds = NAN;
        const double sample_s = r->count ? r->entrants[r->count - 1].run_s /
                                               r->entrants[r->count - 1].variant->setting.batch
                                         : t->run_s;
        const double run_s = sample_s * variant->setting.batch;
        if (jf_time_left_s(t, r->until_share) - (finds_joules ? METER_S / 2 : 0) <
            round_s + 2 * run_s)
            continue;
        entrant *e = &r->entrants[r->count];
        char name[sizeof LABEL_PREFIX + 24];
        snprintf(name, sizeof name, "%s%zu", LABEL_PREFIX, r->count++);
        *e = (entrant){variant, .label = jf_label_get(name, NULL, NULL)};
        JF_TRY(warm_up(t, e));
        round_s += e->run_s;
        block_s = variant->setting.platform->backend ? GPU_BLOCK_S : block_s;
    }
    if (!r->count)
        return JF_OK;
    if (finds_joules)
        return run_in_folder(r, block_s);
    JF_TRY(run_rounds(r, UNMETERED_BLOCK_S));
    settle_times(r);
    return JF_OK;
}

jf_status jf_race(jf_tuner *t, jf_variant_list entrants, double until_share, bool finds_joules) {
    race r = {t, calloc(entrants.count + 1, sizeof *r.entrants), .until_share = until_share};
    const jf_status status =
        r.entrants ? run_race(&r, entrants, finds_joules) : jf_fail_memory(t->err);
    for (size_t i = 0; i < r.count; i++)
        jf_feed_set_free(&r.entrants[i].feeds);
    free(r.entrants);
    return status;
}

double jf_cost_of(const jf_tuner *t, const jf_variant *variant) {
    const double cost = t->options.goal == JF_GOAL_ENERGY ? variant->joules : variant->seconds;
    return isnan(cost) ? INFINITY : cost;
}
