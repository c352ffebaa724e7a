#include "analysis/fit/design.h"

#include <math.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/size.h"

/* A long recording keeps runs of single readings, which tell short calls apart, and joins the
 * readings between the runs. So the fit's cost is bounded, at the price of wider intervals. */
enum { SINGLES_IN_A_RUN = 256 };

/* A gauge averages far past the edges of a stretch, where the job goes on at changing power. So the
 * time near each edge is cut into this many unknowns. */
enum { OUTSIDE_STEPS = 8 };

/* Threads may overlap. The rest and the outside fill the time between them, and loads lie on top.
 */
typedef enum { OF_THREAD, OF_REST, OF_OUTSIDE, OF_LOAD, OF_SUMS } track_kind;

typedef struct {
    jf_track track;
    track_kind kind;
    uint32_t first_column;  /* That of activity 0. */
    const float *weights;   /* For each segment, or NULL. */
    const jf_mix *mixes;    /* Likewise. */
    size_t next;            /* The first segment that the current reading can touch. */
    double seen_s, overlap; /* In the current reading. */
} track_reader;

typedef struct {
    double seconds, squares_s2, overlap_s, longest_s;
    uint32_t key;
} column_sum;

typedef struct {
    jf_design *design;
    const jf_run_info *run;
    const jf_background *background;
    int64_t end_ns; /* Of the job and its tail. */
    size_t next_unused;
    JF_ARRAY(track_reader) readers; /* The threads' come first. */
    size_t thread_count;
    jf_segment outside[2 * (OUTSIDE_STEPS + 1)];
    size_t outside_count;
    column_sum *sums; /* One for each column. */
    uint32_t *touched;
    size_t touched_count;
    bool last_was_steady;
    bool saw_mix; /* In the current reading. */
} builder;

/* A reading's weight over time: it rises through the start's blur, and falls through the end's. */
typedef struct {
    int64_t from_ns, to_ns;                          /* Where it is above zero. */
    int64_t full_from_ns, full_to_ns;                /* Where it is level. */
    double start_s, start_blur_s, end_s, end_blur_s; /* From from_ns. */
    double scale;
} window;

static window window_of(const jf_reading *reading) {
    const jf_edge start = reading->start, end = reading->end;
    const int64_t from_ns = JF_MIN(start.time_ns - start.blur_ns, end.time_ns - end.blur_ns);
    return (window){from_ns,
                    JF_MAX(start.time_ns, end.time_ns),
                    start.time_ns,
                    end.time_ns - end.blur_ns,
                    jf_seconds(start.time_ns - from_ns),
                    jf_seconds(start.blur_ns),
                    jf_seconds(end.time_ns - from_ns),
                    jf_seconds(end.blur_ns),
                    reading->seconds / jf_edges_apart_s(start, end)};
}

/* The time up to at_s, each instant weighted by the chance that the edge lies before it. */
static inline double time_past_edge_s(double at_s, double edge_s, double blur_s) {
    const double into_blur_s = at_s - (edge_s - blur_s);
    if (into_blur_s <= 0)
        return 0;
    return at_s >= edge_s ? at_s - edge_s + blur_s / 2 : into_blur_s * into_blur_s / (2 * blur_s);
}

static inline double seen_seconds(const window *w, const jf_segment *segment) {
    if (segment->start_ns >= w->full_from_ns && segment->end_ns <= JF_MIN(w->full_to_ns, w->to_ns))
        return w->scale * jf_seconds(segment->end_ns - segment->start_ns);
    const double first_s = jf_seconds(JF_MAX(segment->start_ns, w->from_ns) - w->from_ns);
    const double last_s = jf_seconds(JF_MIN(segment->end_ns, w->to_ns) - w->from_ns);
    return w->scale * (time_past_edge_s(last_s, w->start_s, w->start_blur_s) -
                       time_past_edge_s(first_s, w->start_s, w->start_blur_s) -
                       time_past_edge_s(last_s, w->end_s, w->end_blur_s) +
                       time_past_edge_s(first_s, w->end_s, w->end_blur_s));
}

static void seek(track_reader *reader, const window *w) {
    const jf_segment *segments = reader->track.segments;
    while (reader->next > 0 && segments[reader->next - 1].end_ns > w->from_ns)
        reader->next--;
    while (reader->next < reader->track.count && segments[reader->next].end_ns <= w->from_ns)
        reader->next++;
}

static bool reaches(const track_reader *reader, size_t segment, const window *w) {
    return segment < reader->track.count && reader->track.segments[segment].start_ns < w->to_ns;
}

/* The threads' time beyond the time that they cover together is their overlap. Each gets a part of
 * it, by how long it can have run beside another. That is exact for two. */
static bool find_overlaps(builder *b, const window *w, double seconds) {
    double excess_s = -seconds, longest_s = 0, second_s = 0, weight_s = 0;
    for (size_t i = 0; i < b->readers.count; i++) {
        track_reader *reader = &b->readers.items[i];
        reader->seen_s = 0;
        seek(reader, w);
        for (size_t s = reader->next; reader->kind != OF_LOAD && reaches(reader, s, w); s++)
            reader->seen_s += seen_seconds(w, &reader->track.segments[s]);
        excess_s += reader->seen_s;
        if (reader->kind == OF_THREAD) {
            second_s = fmax(second_s, fmin(longest_s, reader->seen_s));
            longest_s = fmax(longest_s, reader->seen_s);
        }
    }
    for (size_t i = 0; i < b->thread_count; i++)
        weight_s += fmin(b->readers.items[i].seen_s, second_s);
    const bool overlaps = excess_s > 1e-6 * seconds && weight_s > 0;
    for (size_t i = 0; i < b->thread_count; i++) {
        track_reader *reader = &b->readers.items[i];
        reader->overlap =
            overlaps && reader->seen_s > 0
                ? fmin(excess_s / weight_s * fmin(second_s / reader->seen_s, 1), 0.999)
                : 0;
    }
    return overlaps;
}

/* The seconds came in pieces of the given length. */
static inline void add_to_column(builder *b, uint32_t column, double seconds, double piece_s,
                                 double overlap, uint32_t key) {
    if (!(seconds > 1e-12))
        return;
    column_sum *sum = &b->sums[column];
    if (sum->seconds == 0)
        b->touched[b->touched_count++] = column;
    sum->seconds += seconds;
    sum->squares_s2 += seconds * piece_s;
    sum->overlap_s += seconds * overlap;
    if (seconds > sum->longest_s) {
        sum->longest_s = seconds;
        sum->key = key;
    }
}

static void add_mix(builder *b, const jf_mix *mix, double seen_s, uint32_t key) {
    b->saw_mix = true;
    for (const jf_mix_part *part = mix->parts; part < mix->parts + mix->part_count; part++) {
        const double seconds = seen_s * part->density;
        /* The calls of a rank that does not use a card have no seconds on it. */
        if (b->design->columns.items[part->activity].seconds > 0)
            add_to_column(b, part->activity, seconds, fmin(seconds, part->piece_s), part->overlap,
                          (uint32_t)jf_hash_mix((uint64_t)key << 32 | part->activity));
    }
}

/* Adds what the reading saw of one track to the sums of the columns. */
static void add_track(builder *b, size_t track_index, window w) {
    track_reader *reader = &b->readers.items[track_index];
    if (reader->kind == OF_LOAD)
        w.to_ns = JF_MIN(w.to_ns, b->end_ns);
    seek(reader, &w);
    for (size_t i = reader->next; reaches(reader, i, &w); i++) {
        const jf_segment *segment = &reader->track.segments[i];
        const double seconds =
            seen_seconds(&w, segment) * (reader->weights ? reader->weights[i] : 1);
        const uint32_t key = (uint32_t)(i + track_index * UINT32_C(0x9e3779b9));
        if (reader->mixes)
            add_mix(b, &reader->mixes[i], seconds, key);
        else
            add_to_column(b, reader->first_column + segment->activity, seconds, seconds,
                          reader->overlap, key);
    }
}

static bool are_adjacent(const jf_reading *a, const jf_reading *b) {
    return !a->missing && !b->missing && !a->is_sum && !b->is_sum &&
           a->end.time_ns == b->start.time_ns && a->end.blur_ns == b->start.blur_ns;
}

static void extend(jf_reading *reading, const jf_reading *next) {
    reading->end = next->end;
    reading->seconds += next->seconds;
    reading->joules += next->joules;
}

/* While the same calls go on, one long reading says as much as many short ones, and the errors in
 * the timing of the edges between them cancel. */
static bool extend_last(builder *b, const jf_observation *next) {
    jf_design *design = b->design;
    jf_observation *last = &design->observations.items[design->observations.count - 1];
    if (last->cell_count != next->cell_count || !are_adjacent(&last->reading, &next->reading))
        return false;
    jf_cell *cells = &design->cells.items[last->first_cell];
    const jf_cell *next_cells = &design->cells.items[next->first_cell];
    for (size_t i = JF_FIRST_ACTIVE_CELL; i < next->cell_count; i++)
        if (cells[i].key != next_cells[i].key)
            return false;
    extend(&last->reading, &next->reading);
    cells[JF_IDLE_CELL].seconds = (float)last->reading.seconds;
    for (size_t i = JF_FIRST_ACTIVE_CELL; i < next->cell_count; i++) {
        const double threads = round(next_cells[i].seconds / next->reading.seconds);
        cells[i].seconds = (float)(threads * last->reading.seconds);
        cells[i].spread_s = (float)(sqrt(threads) * last->reading.seconds);
    }
    design->cells.count = next->first_cell;
    return true;
}

static bool is_unused(builder *b, const jf_reading *reading) {
    const jf_segment *unused = b->background->unused.items;
    const size_t count = b->background->unused.count;
    while (b->next_unused < count && unused[b->next_unused].end_ns < reading->end.time_ns)
        b->next_unused++;
    return b->next_unused < count &&
           unused[b->next_unused].start_ns <= reading->start.time_ns - reading->start.blur_ns;
}

static bool add_observation(builder *b, const jf_reading *reading) {
    jf_design *design = b->design;
    const window w = window_of(reading);
    const bool overlaps = b->thread_count > 1 && find_overlaps(b, &w, reading->seconds);
    const bool unused = is_unused(b, reading);
    b->touched_count = 0;
    b->saw_mix = false;
    for (size_t i = 0; i < b->readers.count; i++)
        add_track(b, i, w);
    bool steady = !b->saw_mix;
    jf_observation observation = {
        .reading = *reading,
        .first_cell = design->cells.count,
        .cell_count = JF_FIRST_ACTIVE_CELL,
        .overlaps = overlaps,
        .in_job = reading->end.time_ns > b->run->start_ns &&
                  reading->start.time_ns - reading->start.blur_ns < b->end_ns,
    };

    if (!jf_array_reserve(&design->cells,
                          design->cells.count + JF_FIRST_ACTIVE_CELL + b->touched_count))
        return false;
    jf_cell *cells = &design->cells.items[observation.first_cell];
    cells[JF_IDLE_CELL] = (jf_cell){design->idle_column, .seconds = (float)reading->seconds};
    cells[JF_OVERLAP_CELL] = (jf_cell){.column = design->overlap_column};
    for (size_t i = 0; i < b->touched_count; i++) {
        const column_sum sum = b->sums[b->touched[i]];
        b->sums[b->touched[i]] = (column_sum){0};
        observation.overlaps |= sum.overlap_s > 0;
        steady &= fabs(sum.squares_s2 - sum.seconds * reading->seconds) <= 1e-6 * sum.squares_s2;
        jf_column *column = &design->columns.items[b->touched[i]];
        if (unused && column->role == JF_ROLE_ACTIVITY)
            column->seconds = fmax(column->seconds - sum.seconds, 0);
        else if (column->role != JF_ROLE_IDLE)
            cells[observation.cell_count++] =
                (jf_cell){b->touched[i], sum.key, (float)sum.seconds, (float)sqrt(sum.squares_s2),
                          (float)(sum.overlap_s / sum.seconds)};
    }
    design->cells.count += observation.cell_count;

    /* Quiet readings stay single, because they show the sensor's noise. */
    steady &= observation.cell_count > JF_FIRST_ACTIVE_CELL;
    const bool joined = steady && b->last_was_steady && extend_last(b, &observation);
    b->last_was_steady = steady;
    return joined || jf_array_push(&design->observations, observation);
}

static bool add_column(jf_design *design, jf_role role, uint32_t *column) {
    *column = (uint32_t)design->columns.count;
    return jf_array_push(&design->columns,
                         (jf_column){.role = role, .node = JF_NONE, .family = JF_NONE});
}

static bool add_activities(builder *b, const jf_timeline *timeline) {
    for (size_t i = 0; i < timeline->activities.count; i++) {
        const jf_activity *activity = &timeline->activities.items[i];
        jf_column column = {JF_ROLE_ACTIVITY, activity->node, activity->family,
                            .seconds = activity->seconds, .is_guess = activity->is_guess};
        if (activity->node == JF_NONE || (activity->node == JF_NODE_REST && !*b->run->rest_name))
            column = (jf_column){.role = JF_ROLE_IDLE, .node = JF_NONE, .family = JF_NONE};
        if (!jf_array_push(&b->design->columns, column))
            return false;
    }
    for (size_t i = 0; i < timeline->tracks.count; i++)
        if (!jf_array_push(&b->readers,
                           (track_reader){timeline->tracks.items[i], .kind = OF_THREAD}))
            return false;
    b->thread_count = timeline->tracks.count;
    for (size_t i = 0; i < timeline->mixed_count; i++)
        if (!jf_array_push(&b->readers, (track_reader){timeline->mixed[i].track, OF_SUMS,
                                                       .mixes = timeline->mixed[i].mixes}))
            return false;
    return jf_array_push(&b->readers, (track_reader){timeline->rest, .kind = OF_REST});
}

static bool add_loads(builder *b) {
    const uint32_t first_column = (uint32_t)b->design->columns.count;
    for (size_t i = 0; i < b->background->load_count; i++) {
        const jf_load *load = &b->background->loads[i];
        if (!jf_array_push(&b->design->columns,
                           (jf_column){JF_ROLE_BACKGROUND, load->node, JF_NONE,
                                       .prior_watts = load->mean_watts,
                                       .prior_spread_watts = load->spread_watts}))
            return false;
    }
    for (int t = 0; t < JF_LOAD_TRACKS; t++) {
        const jf_load_track *track = &b->background->tracks[t];
        const track_reader reader = {{track->segments.items, track->segments.count},
                                     OF_LOAD,
                                     first_column,
                                     .weights = track->weights.items};
        for (size_t i = 0; i < reader.track.count; i++) {
            const jf_segment *segment = &reader.track.segments[i];
            b->design->columns.items[first_column + segment->activity].seconds +=
                jf_seconds(JF_MAX(JF_MIN(segment->end_ns, b->end_ns) - segment->start_ns, 0)) *
                (reader.weights ? reader.weights[i] : 1);
        }
        if (reader.track.count > 0 && !jf_array_push(&b->readers, reader))
            return false;
    }
    return true;
}

static bool add_outside(builder *b, int64_t start_ns, int64_t end_ns) {
    uint32_t column;
    if (!add_column(b->design, JF_ROLE_OUTSIDE, &column))
        return false;
    b->outside[b->outside_count++] = (jf_segment){start_ns, end_ns, column};
    return true;
}

static bool add_fixed_columns(builder *b, const jf_readings *readings) {
    jf_design *design = b->design;
    const jf_run_info *run = b->run;
    /* What a sensor shows of the time before an idle stretch is taken as idle too. */
    int64_t from_ns = run->idle_start_ns < run->idle_end_ns
                          ? JF_MIN(run->idle_end_ns, run->start_ns)
                          : -JF_TIME_LIMIT_NS;
    const double step_s = fmax(2 * readings->lag_s / OUTSIDE_STEPS, readings->period_s);
    const int64_t step_ns = readings->is_gauge ? (int64_t)(fmin(step_s, 1e3) * 1e9) : 0;
    bool ok = true;
    for (int i = OUTSIDE_STEPS; ok && step_ns > 0 && run->starts_late && i > 0; i--) {
        const int64_t until_ns = run->start_ns - i * step_ns;
        ok = until_ns <= from_ns || add_outside(b, from_ns, until_ns);
        from_ns = JF_MAX(from_ns, until_ns);
    }
    ok = ok && add_outside(b, from_ns, run->start_ns);
    from_ns = b->end_ns;
    for (int i = 0; ok && step_ns > 0 && run->ends_early && i < OUTSIDE_STEPS;
         i++, from_ns += step_ns)
        ok = add_outside(b, from_ns, from_ns + step_ns);
    return ok && add_outside(b, from_ns, JF_TIME_LIMIT_NS) &&
           add_column(design, JF_ROLE_IDLE, &design->idle_column) &&
           add_column(design, JF_ROLE_OVERLAP, &design->overlap_column) &&
           jf_array_push(&b->readers,
                         (track_reader){{b->outside, b->outside_count}, .kind = OF_OUTSIDE});
}

static bool is_wanted(const jf_reading *reading, const jf_run_info *run, double lag_s) {
    const int64_t lag_ns = (int64_t)fmin(lag_s * 1e9, (double)JF_TIME_LIMIT_NS / 2);
    const bool is_idle =
        run->idle_start_ns < reading->end.time_ns && reading->end.time_ns <= run->idle_end_ns;
    return jf_edges_apart_s(reading->start, reading->end) > 0 &&
           (is_idle || (reading->end.time_ns > run->start_ns - lag_ns &&
                        reading->start.time_ns < run->end_ns + lag_ns));
}

/* Each reading in a mix has all its parts. There are many where another rank's readings are single.
 */
static double cells_of_mixes(const track_reader *reader, const jf_readings *readings) {
    double cells = 0;
    for (size_t i = 0, r = 0; i < reader->track.count; i++) {
        const jf_segment interval = reader->track.segments[i];
        for (; r < readings->list.count && readings->list.items[r].end.time_ns < interval.end_ns;
             r++)
            if (readings->list.items[r].start.time_ns > interval.start_ns)
                cells += (double)reader->mixes[i].part_count;
    }
    return cells;
}

/* One in this many readings stays single. */
static size_t thinning_of(const builder *b, const jf_readings *all, double most_cells) {
    double segments = 0;
    for (size_t i = 0; i < b->readers.count; i++) {
        const track_reader *reader = &b->readers.items[i];
        segments += reader->kind == OF_THREAD ? (double)reader->track.count
                    : reader->kind == OF_SUMS ? cells_of_mixes(reader, all)
                                              : 0;
    }
    const double readings = (double)all->list.count;
    const double cells = fmin(segments + readings * (double)b->thread_count,
                              readings * (double)b->design->columns.count);
    return (size_t)ceil((cells + JF_FIRST_ACTIVE_CELL * readings) / most_cells);
}

static bool add_observations(builder *b, const jf_readings *readings, double most_cells) {
    const size_t count = readings->list.count;
    const size_t cycle = SINGLES_IN_A_RUN * thinning_of(b, readings, most_cells);
    for (size_t i = 0; i < count; i++) {
        jf_reading reading = readings->list.items[i];
        if (!is_wanted(&reading, b->run, readings->lag_s + jf_seconds(b->background->tail_ns)))
            continue;
        while (i % cycle >= SINGLES_IN_A_RUN && (i + 1) % cycle != 0 && i + 1 < count &&
               reading.start.time_ns > b->run->start_ns &&
               readings->list.items[i + 1].end.time_ns < b->run->end_ns &&
               are_adjacent(&reading, &readings->list.items[i + 1]))
            extend(&reading, &readings->list.items[++i]);
        if (!add_observation(b, &reading))
            return false;
    }
    return true;
}

bool jf_design_make(const jf_readings *readings, const jf_timeline *timeline,
                    const jf_background *background, const jf_run_info *run, double most_cells,
                    jf_design *design) {
    *design = (jf_design){.family_count = timeline->family_count,
                          .is_gauge = readings->is_gauge,
                          .is_of_gpu = timeline->is_of_gpu};
    builder b = {design, run, background, .end_ns = run->end_ns + background->tail_ns};
    bool ok = add_activities(&b, timeline) && add_loads(&b) && add_fixed_columns(&b, readings);
    if (ok) {
        b.sums = calloc(design->columns.count, sizeof *b.sums);
        b.touched = calloc(design->columns.count, sizeof *b.touched);
        ok = b.sums && b.touched && add_observations(&b, readings, most_cells);
    }
    free(b.readers.items);
    free(b.sums);
    free(b.touched);
    return ok;
}

void jf_design_free(jf_design *design) {
    free(design->columns.items);
    free(design->observations.items);
    free(design->cells.items);
    *design = (jf_design){0};
}
