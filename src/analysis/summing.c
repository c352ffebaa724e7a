#include "analysis/summing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/cluster/ranks.h"
#include "analysis/gpu/coverage.h"
#include "analysis/gpu/timeline.h"
#include "analysis/phases.h"
#include "analysis/readings/energy_curve.h"
#include "record/ranks.h"
#include "record/singles.h"

/* The sums' first nodes. Those of calls follow, in the timeline's order. */
enum { REST, UNLAUNCHED, GPU_PAUSE, FIRST_CALL };

typedef struct {
    jf_recording *recording;
    jf_timeline timeline;
    JF_ARRAY(jf_summed_work) work;
} summer;

static int64_t to_ns(double seconds) {
    return llround(fmin(seconds * 1e9, (double)JF_TIME_LIMIT_NS / 2));
}

static uint32_t index_of(uint32_t node) {
    return node >= JF_FIRST_CALL_NODE     ? node - JF_FIRST_CALL_NODE + FIRST_CALL
           : node == JF_NODE_UNATTRIBUTED ? UNLAUNCHED
           : node == JF_NODE_TAIL         ? GPU_PAUSE
                                          : REST;
}

static bool add_work(summer *s, const char *gpu, jf_activity activity, bool is_apart) {
    const jf_summed_work work = {gpu, index_of(activity.node), activity.duration_class, is_apart,
                                 to_ns(activity.seconds)};
    return work.busy_ns == 0 || jf_array_push(&s->work, work);
}

/* A pool's time goes to its tasks, in the class that the pool has. */
static bool add_threads(summer *s) {
    jf_timeline *timeline = &s->timeline;
    jf_node *nodes = timeline->nodes.items;
    struct {
        double in_pool_s, from_pools_s;
        bool is_pool;
    } *of_node = calloc(timeline->nodes.count, sizeof *of_node);
    bool ok = of_node;
    for (size_t i = 0; ok && i < timeline->shares.count; i++)
        of_node[timeline->shares.items[i].pool].is_pool = true;
    for (size_t i = 0; ok && i < timeline->activities.count; i++) {
        const jf_activity activity = timeline->activities.items[i];
        if (of_node[activity.node].is_pool)
            of_node[activity.node].in_pool_s += activity.seconds;
        else
            ok = add_work(s, NULL, activity, activity.family == JF_NONE);
    }
    for (size_t i = 0; ok && i < timeline->shares.count; i++) {
        const jf_share share = timeline->shares.items[i];
        of_node[share.node].from_pools_s += share.share * of_node[share.pool].in_pool_s;
        nodes[share.node].idle_seconds += share.share * nodes[share.pool].idle_seconds;
    }
    for (uint32_t i = 0; ok && i < timeline->nodes.count; i++) {
        nodes[i].idle_seconds *= !of_node[i].is_pool;
        ok = add_work(s, NULL,
                      (jf_activity){i, .seconds = of_node[i].from_pools_s,
                                    .duration_class = JF_DURATION_CLASSES - 1},
                      false);
    }
    free(of_node);
    return ok;
}

static bool add_pauses(summer *s, const char *gpu, jf_track pauses) {
    double seconds[JF_DURATION_CLASSES] = {0};
    for (size_t i = 0; i < pauses.count; i++) {
        const int64_t length_ns = pauses.segments[i].end_ns - pauses.segments[i].start_ns;
        seconds[jf_duration_class(length_ns)] += jf_seconds(length_ns);
    }
    bool ok = true;
    for (int i = 0; ok && i < JF_DURATION_CLASSES; i++)
        ok = add_work(
            s, gpu,
            (jf_activity){JF_NODE_TAIL, .seconds = seconds[i], .duration_class = (uint8_t)i},
            false);
    return ok;
}

/* Work belongs to the interval of its launch, where its call is known. So it may run past the end,
 * and the card is not at rest before the first of it starts. */
static jf_recording around_work(const jf_recording *interval, const jf_sensor_info *gpu,
                                int64_t *lead_ns) {
    jf_recording around = *interval;
    for (size_t q = 0; q < interval->gpu.queues.count; q++) {
        const jf_gpu_queue *queue = &interval->gpu.queues.items[q];
        for (size_t i = 0; jf_queue_is_on(queue, gpu) && i < queue->work.count; i++)
            around.run.end_ns = JF_MAX(around.run.end_ns, queue->work.items[i].end_ns);
    }
    *lead_ns = around.run.end_ns - interval->run.end_ns;
    return around;
}

static bool add_gpu(summer *s, const jf_sensor_info *gpu) {
    int64_t lead_ns;
    const jf_recording around = around_work(s->recording, gpu, &lead_ns);
    jf_timeline of_gpu;
    bool ok = jf_gpu_timeline_make(&around, &s->timeline, gpu, &of_gpu);
    for (size_t i = 0; ok && i < of_gpu.activities.count; i++) {
        const jf_activity activity = of_gpu.activities.items[i];
        ok = activity.node == JF_NONE || add_work(s, gpu->name, activity, activity.is_guess);
    }
    jf_segment *first = of_gpu.rest.segments;
    if (ok && of_gpu.rest.count > 0 && first->start_ns == around.run.start_ns)
        first->start_ns = JF_MIN(first->start_ns + lead_ns, first->end_ns);
    ok = ok && add_pauses(s, gpu->name, of_gpu.rest);
    jf_timeline_free(&of_gpu);
    return ok;
}

static bool add_gpus(summer *s) {
    const jf_recording *recording = s->recording;
    for (size_t i = 0; i < recording->series.count; i++) {
        const jf_sensor_info *sensor = &recording->series.items[i].series.sensor;
        size_t first = 0;
        while (strcmp(recording->series.items[first].series.sensor.name, sensor->name) != 0)
            first++;
        if (first == i && jf_gpu_is_traced(recording, sensor) && !add_gpu(s, sensor))
            return false;
    }
    return true;
}

static jf_summed_node summed_node(const jf_recording *recording, const jf_node *node) {
    const jf_summed_kind kind =
        node->label == JF_NONE || node->label + 1 == recording->rank_rest_label ? JF_SUMMED_REST
        : node->label + 1 == recording->unmarked_label                          ? JF_SUMMED_UNMARKED
                                                                                : JF_SUMMED_LABEL;
    return (jf_summed_node){kind,
                            kind == JF_SUMMED_LABEL ? node->label : 0,
                            node->parent == JF_NONE ? 0 : index_of(node->parent) + 1,
                            node->rank,
                            kind == JF_SUMMED_LABEL ? llround(node->calls) : 0,
                            to_ns(node->seconds),
                            to_ns(node->own_seconds),
                            to_ns(node->idle_seconds)};
}

static bool keep(const summer *s, jf_arena *arena, jf_span_sums *sums) {
    const jf_recording *recording = s->recording;
    const jf_node *nodes = s->timeline.nodes.items;
    sums->node_count = index_of((uint32_t)s->timeline.nodes.count);
    sums->work_count = s->work.count;
    if (!JF_ARENA_FILL(arena, sums->nodes, sums->node_count) ||
        !JF_ARENA_FILL(arena, sums->work, sums->work_count))
        return false;
    sums->nodes[REST] = summed_node(recording, &nodes[JF_NODE_REST]);
    sums->nodes[REST].rank = recording->process_ranks.count > 0 ? JF_NO_RANK : recording->run.rank;
    sums->nodes[UNLAUNCHED] = (jf_summed_node){JF_SUMMED_UNLAUNCHED, .rank = JF_NO_RANK};
    sums->nodes[GPU_PAUSE] = (jf_summed_node){JF_SUMMED_GPU_PAUSE, .rank = JF_NO_RANK};
    for (uint32_t i = JF_FIRST_CALL_NODE; i < s->timeline.nodes.count; i++)
        sums->nodes[index_of(i)] = summed_node(recording, &nodes[i]);
    for (size_t i = 0; i < s->work.count; i++) {
        const char *gpu = s->work.items[i].gpu;
        sums->work[i] = s->work.items[i];
        if (gpu && !(sums->work[i].gpu = i > 0 && s->work.items[i - 1].gpu == gpu
                                             ? sums->work[i - 1].gpu
                                             : jf_arena_text(arena, gpu, strlen(gpu))))
            return false;
    }
    return true;
}

/* The interval is either summed already, or still single throughout. */
static void leave_own_singles(jf_recording *interval) {
    const jf_run_info *run = &interval->run;
    const bool is_summed =
        interval->summed.count > 0 && interval->summed.items->intervals.count > 0;
    for (size_t i = 0; i < interval->threads.count; i++) {
        jf_recorded_thread *thread = &interval->threads.items[i];
        thread->spans.count = is_summed ? 0 : thread->spans.count;
        thread->resumes = true;
        thread->resumed_ns = run->start_ns;
    }
    jf_keep_launches(&interval->gpu, run->start_ns, run->end_ns, true);
}

static bool list_ranks(jf_recording *interval) {
    for (size_t i = 0; i < interval->process_ranks.count; i++) {
        const jf_present_rank rank = {interval->process_ranks.items[i].rank, interval->run.start_ns,
                                      .end_ns = interval->run.end_ns};
        if (jf_rank_index(interval, rank.rank) == interval->ranks.count &&
            !jf_array_push(&interval->ranks, rank))
            return false;
    }
    return true;
}

bool jf_sum_spans(jf_recording *interval, jf_span_view view, jf_arena *arena, jf_span_sums *sums,
                  bool has_view[JF_VIEW_COUNT]) {
    static const jf_row_key keys[JF_VIEW_COUNT] = {JF_BY_NAME, JF_BY_PHASE, JF_BY_EPOCH};
    *sums = (jf_span_sums){interval->run.start_ns, interval->run.end_ns, .view = view};
    jf_report *marks = calloc(1, sizeof *marks);
    if (!marks)
        return false;
    marks->key = keys[view];
    interval->run.ends_early = true;
    leave_own_singles(interval);
    summer s = {.recording = interval};
    const bool ok = jf_choose_spans(interval, marks) && list_ranks(interval) &&
                    jf_fill_rank_gaps(interval) && jf_timeline_make(interval, &s.timeline) &&
                    add_gpus(&s) && add_threads(&s) && keep(&s, arena, sums);
    has_view[JF_VIEW_CALLS] = true;
    has_view[JF_VIEW_PHASES] = marks->has_phases;
    has_view[JF_VIEW_EPOCHS] = marks->has_epochs;
    jf_report_free(marks);
    jf_timeline_free(&s.timeline);
    free(s.work.items);
    return ok;
}

static bool sum_joules(const jf_recorded_series *series, const jf_run_info *run,
                       jf_sample_sum *sum) {
    jf_readings readings;
    jf_energy_curve curve = {0};
    const bool ok = jf_readings_make(series, run, &readings) &&
                    (readings.dead || jf_curve_of_readings(&readings, &curve));
    const jf_integral seen = jf_curve_between(&curve, sum->start_ns, sum->end_ns);
    sum->amount = seen.joules;
    sum->unread_ns = sum->end_ns - sum->start_ns - seen.covered_ns;
    free(curve.pieces.items);
    jf_readings_free(&readings);
    return ok;
}

/* Each sample stands for the time before it. NaN with none. */
static double mean_raw(const jf_recorded_series *series, int64_t start_ns, int64_t end_ns) {
    double sum = 0;
    int64_t now_ns = start_ns;
    for (size_t i = 0; i < series->samples.count && now_ns < end_ns; i++) {
        const jf_sample sample = series->samples.items[i];
        const int64_t until_ns = JF_MAX(JF_MIN(sample.time_ns, end_ns), now_ns);
        const double raw =
            series->series.quantity == JF_THROTTLED ? sample.raw != 0 : (double)sample.raw;
        sum += raw * (double)(until_ns - now_ns);
        now_ns = until_ns;
    }
    return now_ns > start_ns ? sum / (double)(now_ns - start_ns) : NAN;
}

static double summed_raw(const jf_recorded_series *series, int64_t start_ns, int64_t end_ns) {
    const jf_quantity quantity = series->series.quantity;
    if (quantity == JF_TEMPERATURE || quantity == JF_THROTTLED || quantity == JF_GPU_CONTEXTS ||
        quantity == JF_GPU_BUSY)
        return mean_raw(series, start_ns, end_ns);
    const size_t count = series->samples.count;
    return count > 0 && series->samples.items[count - 1].time_ns > start_ns
               ? round(jf_series_value_at(series, end_ns) / series->series.unit)
               : NAN;
}

bool jf_sum_samples(jf_recording *interval) {
    const jf_run_info *run = &interval->run;
    for (size_t i = 0; i < interval->series.count; i++) {
        jf_recorded_series *series = &interval->series.items[i];
        jf_sample_sum sum = {run->start_ns, .end_ns = run->end_ns};
        if (!jf_series_gives_watts(&series->series))
            sum.amount = summed_raw(series, run->start_ns, run->end_ns);
        else if (!sum_joules(series, run, &sum))
            return false;
        series->sums.count = 0;
        if (fabs(sum.amount) < (double)JF_TIME_LIMIT_NS && !jf_array_push(&series->sums, sum))
            return false;
    }
    return true;
}
