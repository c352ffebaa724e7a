/* The sensors of a node, from the ranks that all recorded them. */
#include <math.h>
#include <string.h>

#include "analysis/cluster/node.h"

static const char *name_of_card(const jf_recording *node, const jf_recording *piece,
                                const jf_sensor_info *card, jf_arena *arena) {
    bool is_taken = false;
    for (size_t i = 0; i < node->series.count; i++) {
        const jf_sensor_info *known = &node->series.items[i].series.sensor;
        if (known->kind != JF_KIND_GPU || !strstr(known->detail, "GPU-"))
            continue;
        if (strcmp(known->detail, card->detail) == 0)
            return known->name;
        is_taken |= strcmp(known->name, card->name) == 0;
    }
    return is_taken ? jf_arena_printf(arena, "%s.%lld", card->name, (long long)piece->run.rank)
                    : card->name;
}

static void rename_use(const jf_recording *piece, const char **old_names, const char **name) {
    size_t i = 0;
    while (*name && i < piece->series.count && strcmp(old_names[i], *name) != 0)
        i++;
    *name = *name && i < piece->series.count ? piece->series.items[i].series.sensor.name : *name;
}

static void rename_uses(jf_recording *piece, const char **old_names) {
    for (size_t i = 0; i < piece->gpu_users.count; i++)
        rename_use(piece, old_names, &piece->gpu_users.items[i].sensor_name);
    for (size_t i = 0; i < piece->gpu.queues.count; i++)
        rename_use(piece, old_names, &piece->gpu.queues.items[i].device);
    for (size_t i = 0; piece->summed.count > 0 && i < piece->summed.items->intervals.count; i++) {
        const jf_span_sums *sums = &piece->summed.items->intervals.items[i];
        for (size_t w = 0; w < sums->work_count; w++)
            rename_use(piece, old_names, &sums->work[w].gpu);
    }
}

/* Under a scheduler, each rank may see its own card as the first. The UUID tells them apart. */
static bool rename_cards(jf_recording *node, jf_recording *piece) {
    const char **old_names;
    if (!JF_ARENA_FILL(&node->arena, old_names, piece->series.count))
        return false;
    for (size_t i = 0; i < piece->series.count; i++) {
        jf_sensor_info *sensor = &piece->series.items[i].series.sensor;
        old_names[i] = sensor->name;
        if (sensor->kind == JF_KIND_GPU &&
            !(sensor->name = name_of_card(node, piece, sensor, &node->arena)))
            return false;
    }
    rename_uses(piece, old_names);
    return true;
}

static jf_recorded_series *find_like(const jf_recording *recording, const jf_series *like) {
    for (size_t i = 0; i < recording->series.count; i++) {
        const jf_series *series = &recording->series.items[i].series;
        if (series->quantity == like->quantity && series->unit == like->unit &&
            strcmp(series->sensor.name, like->sensor.name) == 0 &&
            strcmp(series->sensor.source, like->sensor.source) == 0)
            return &recording->series.items[i];
    }
    return NULL;
}

/* Ranks with different rights may read the same part through different drivers. */
static bool is_covered(const jf_recording *node, size_t series_count,
                       const jf_sensor_info *sensor) {
    for (size_t i = 0; sensor->kind != JF_KIND_GPU && i < series_count; i++)
        if (node->series.items[i].series.sensor.in_total &&
            node->series.items[i].series.sensor.kind == sensor->kind)
            return true;
    return false;
}

static uint64_t wrapped(const jf_series *series, uint64_t raw) {
    if (series->range == 0)
        return raw;
    const int64_t rest = (int64_t)raw % series->range;
    return (uint64_t)(rest < 0 ? rest + series->range : rest);
}

/* What to add to another reader's counts, which start from zero for each reader under perf. The
 * next sample is the other's first after our last. */
static uint64_t find_origin(const jf_series *series, jf_sample last, const jf_sample *next) {
    const uint64_t step = wrapped(series, (uint64_t)next->raw - (uint64_t)next[-1].raw);
    const uint64_t lead = wrapped(series, (uint64_t)last.raw - (uint64_t)next[-1].raw);
    if (lead <= step || (int64_t)step < 0)
        return 0;
    const double share =
        (double)(last.time_ns - next[-1].time_ns) / (double)(next->time_ns - next[-1].time_ns);
    return lead - (uint64_t)(share * (double)step);
}

/* An interval that our own readings reach into gives its share of the rest. */
static bool extend_sums(jf_recorded_series *whole, const jf_recorded_series *more) {
    int64_t known_ns = whole->samples.count > 0
                           ? whole->samples.items[whole->samples.count - 1].time_ns
                           : -JF_TIME_LIMIT_NS;
    if (whole->sums.count > 0)
        known_ns = JF_MAX(known_ns, whole->sums.items[whole->sums.count - 1].end_ns);
    for (size_t i = 0; jf_series_gives_watts(&whole->series) && i < more->sums.count; i++) {
        const jf_sample_sum sum = more->sums.items[i];
        const int64_t start_ns = JF_MAX(sum.start_ns, known_ns);
        const double share = (double)(sum.end_ns - start_ns) / (double)(sum.end_ns - sum.start_ns);
        if (share > 0 &&
            !jf_array_push(&whole->sums, (jf_sample_sum){start_ns, sum.end_ns, share * sum.amount,
                                                         (int64_t)(share * (double)sum.unread_ns)}))
            return false;
    }
    return true;
}

static bool extend(jf_recorded_series *whole, const jf_recorded_series *more) {
    const jf_quantity quantity = whole->series.quantity;
    const jf_sample *next = more->samples.items;
    size_t first = 0;
    uint64_t origin = 0;
    if (whole->samples.count > 0) {
        const jf_sample last = whole->samples.items[whole->samples.count - 1];
        while (first < more->samples.count && next[first].time_ns <= last.time_ns)
            first++;
        if (0 < first && first < more->samples.count &&
            (quantity == JF_ENERGY || quantity == JF_MACHINE_CPU || quantity == JF_THROTTLE_COUNT))
            origin = find_origin(&whole->series, last, &next[first]);
    }
    for (size_t i = first; i < more->samples.count; i++) {
        jf_sample sample = next[i];
        if (origin)
            sample.raw = (int64_t)wrapped(&whole->series, (uint64_t)sample.raw + origin);
        if (!jf_array_push(&whole->samples, sample))
            return false;
    }
    return true;
}

static bool add_piece(jf_recording *node, jf_recording *piece) {
    const size_t known_count = node->series.count;
    if (!rename_cards(node, piece))
        return false;
    for (size_t i = 0; i < piece->series.count; i++) {
        const jf_recorded_series *more = &piece->series.items[i];
        /* Together, the ranks have no others. */
        if (more->series.quantity == JF_OTHER_RANKS_CPU)
            continue;
        jf_recorded_series *whole = find_like(node, &more->series);
        if (!whole) {
            jf_recorded_series added = {.series = more->series};
            added.series.sensor.in_total &= !is_covered(node, known_count, &more->series.sensor);
            if (!jf_array_push(&node->series, added))
                return false;
            whole = &node->series.items[node->series.count - 1];
        }
        if (whole->series.sensor.kind == JF_KIND_GPU)
            whole->series.sensor.in_total |= more->series.sensor.in_total;
        if (!extend_sums(whole, more) || !extend(whole, more))
            return false;
    }
    return true;
}

static void add_up(jf_recorded_series *whole, const jf_recording *pieces, size_t count) {
    jf_sample *samples = whole->samples.items;
    for (size_t s = 0; s < whole->samples.count; s++)
        samples[s].raw = 0;
    for (size_t i = 0; i < count; i++) {
        const jf_recorded_series *own = find_like(&pieces[i], &whole->series);
        for (size_t s = 0; own && own->samples.count > 0 && s < whole->samples.count; s++)
            samples[s].raw =
                (int64_t)((uint64_t)samples[s].raw +
                          (uint64_t)llround(jf_series_value_at(own, samples[s].time_ns) /
                                            whole->series.unit));
    }
}

bool jf_join_series(jf_recording *pieces, size_t count, jf_recording *node) {
    for (size_t i = 0; i < count; i++)
        if (!add_piece(node, &pieces[i]))
            return false;
    for (size_t i = 0; i < node->series.count; i++) {
        const jf_quantity quantity = node->series.items[i].series.quantity;
        if (quantity == JF_JOB_CPU || quantity == JF_JOB_SPIN)
            add_up(&node->series.items[i], pieces, count);
    }
    return true;
}
