/* Timelines for the charts: power and temperature in even steps, and lanes of calls. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/charts/call_lanes.h"
#include "analysis/charts/tracks.h"
#include "base/size.h"
#include "report/charts/charts.h"
#include "report/open/reopen.h"
#include "report/run_titles.h"

enum { MOST_TIMELINES = 12, MOST_TRACKS = 32, POWER_DIGITS = 4, CELSIUS_DIGITS = 3 };

/* About what a reading takes, and the least that a bar does. */
enum { READING_BYTES = 6, FEWEST_BAR_BYTES = 16 };

/* What marks take of the bytes for lanes, as a divisor. */
enum { MARKS_DIVISOR = 8 };

typedef struct {
    const jf_source *source;
    int run;
    json_t *warnings;
    jf_arena scratch;
} charter;

static double since_start_s(const charter *c, int64_t time_ns) {
    return jf_seconds(time_ns - c->source->summary->job_start_ns);
}

static json_t *power_json(const jf_tracks *tracks, const jf_power_track *track) {
    json_t *mean = json_array(), *least = json_array(), *most = json_array();
    bool ok = true;
    for (size_t step = 0; ok && step < tracks->step_count; step++) {
        const jf_step_power power = jf_power_in_step(tracks, track, step);
        ok = json_array_append_new(mean, jf_json_rounded(power.mean_watts, POWER_DIGITS)) == 0 &&
             json_array_append_new(least, jf_json_rounded(power.least_watts, POWER_DIGITS)) == 0 &&
             json_array_append_new(most, jf_json_rounded(power.most_watts, POWER_DIGITS)) == 0;
    }
    const jf_sensor_info *info = track->sensor->info;
    return jf_json_if(ok, json_pack("{ss ss sb sb so so so so}", "name", info->name, "kind",
                                    jf_sensor_kind_name(info->kind), "estimated", info->estimated,
                                    "in_total", info->in_total, JF_FIELD(track->sensor, idle_watts),
                                    "watts", mean, "least_watts", least, "most_watts", most));
}

static json_t *celsius_json(const void *item) {
    return jf_json_rounded(*(const double *)item, CELSIUS_DIGITS);
}

static json_t *temperature_json(const jf_tracks *tracks, const jf_recorded_series *series) {
    double *celsius = jf_celsius_of_steps(tracks, series);
    json_t *list =
        celsius ? jf_json_list(celsius, tracks->step_count, sizeof *celsius, celsius_json) : NULL;
    free(celsius);
    return json_pack("{ss so}", "name", series->series.sensor.name, "celsius", list);
}

static json_t *tracks_json(const charter *c, const jf_recording *recording, size_t most_bytes) {
    jf_tracks tracks;
    bool ok = jf_tracks_make(recording, c->source->summary, &tracks);
    const size_t powers = JF_MIN(tracks.powers.count, MOST_TRACKS);
    const size_t heats = JF_MIN(tracks.temperatures.count, MOST_TRACKS);
    tracks.step_count =
        JF_MIN(tracks.step_count, most_bytes / READING_BYTES / (3 * powers + heats + 1));
    json_t *sensors = json_array(), *temperatures = json_array();
    for (size_t i = 0; ok && i < powers; i++)
        ok = json_array_append_new(sensors, power_json(&tracks, &tracks.powers.items[i])) == 0;
    for (size_t i = 0; ok && i < heats; i++)
        ok = json_array_append_new(temperatures,
                                   temperature_json(&tracks, tracks.temperatures.items[i])) == 0;
    if (ok && powers + heats < tracks.powers.count + tracks.temperatures.count)
        ok = jf_json_warn(
            c->warnings,
            "The timeline of run %d has only the first %d sensors of power, and of temperature.",
            c->run, MOST_TRACKS);
    const jf_run_info *run = &recording->run;
    const double step_s = jf_seconds(run->end_ns - run->start_ns) / (double)tracks.step_count;
    jf_tracks_free(&tracks);
    return jf_json_if(ok, json_pack("{sf sf so so}", "start_s", since_start_s(c, run->start_ns),
                                    "step_s", step_s, "sensors", jf_json_shortened(sensors),
                                    "temperatures", jf_json_shortened(temperatures)));
}

/* The lanes of one kind of span. Their names follow those that the timeline has already. */
typedef struct {
    const jf_recording *recording;
    jf_row_key key;
    size_t first_name;
    jf_call_lanes lanes;
    jf_text_set names;
    double ticks_per_s;
} lane_set;

/* Times are rounded, to a grid that is fine beside a typical bar. */
static double choose_ticks_per_s(const jf_call_lanes *lanes) {
    enum { TICKS_IN_A_BAR = 20, DECADES = 10 };
    size_t of_decade[DECADES] = {0}; /* The bars that need a tick of 1 ns, 10 ns and so on. */
    for (const jf_bar *bar = lanes->bars.items; bar < lanes->bars.items + lanes->bars.count; bar++)
        of_decade[(int)fmin(log10(fmax((double)(bar->end_ns - bar->start_ns) / TICKS_IN_A_BAR, 1)),
                            DECADES - 1)]++;
    int decade = 0;
    for (size_t finer = of_decade[0]; decade < 3 && finer <= lanes->bars.count / 10;)
        finer += of_decade[++decade];
    return pow(10, 9 - decade);
}

static json_t *time_json(const charter *c, const lane_set *set, int64_t time_ns) {
    return jf_json_amount(round(since_start_s(c, time_ns) * set->ticks_per_s) / set->ticks_per_s);
}

static json_t *lane_json(charter *c, lane_set *set, const jf_call_lane *lane) {
    json_t *starts = json_array(), *ends = json_array(), *names = json_array(),
           *calls = json_array();
    bool ok = true;
    for (size_t i = lane->first_bar; ok && i < lane->end_bar; i++) {
        const jf_bar *bar = &set->lanes.bars.items[i];
        const char *name = set->recording->labels.items[bar->label].name;
        uint32_t number;
        ok =
            jf_text_set_add(&set->names, name, strlen(name), &number) &&
            json_array_append_new(starts, time_json(c, set, bar->start_ns)) == 0 &&
            json_array_append_new(ends, time_json(c, set, bar->end_ns)) == 0 &&
            json_array_append_new(names, json_integer((json_int_t)set->first_name + number)) == 0 &&
            json_array_append_new(calls, json_integer(bar->calls)) == 0;
    }
    const char *title = jf_is_by_mark(set->key) ? jf_mark_name_or(set->key, "")
                        : lane->thread
                            ? jf_thread_title(set->recording, lane->thread, &c->scratch)
                            : jf_arena_printf(&c->scratch, "%zu others", set->lanes.other_threads);
    return jf_json_if(ok,
                      json_pack("{ss si so so so so}", "title", title, "depth", lane->depth,
                                "start_s", starts, "end_s", ends, "name", names, "calls", calls));
}

static json_t *name_json(const void *item) {
    return jf_json_shortened(json_string(((const jf_text *)item)->bytes));
}

static json_t *lanes_json(charter *c, lane_set *set, size_t most_bars) {
    jf_call_lanes_free(&set->lanes);
    jf_text_set_free(&set->names);
    set->names = (jf_text_set){0};
    bool ok = jf_call_lanes_make(set->recording, most_bars, &set->lanes);
    set->ticks_per_s = choose_ticks_per_s(&set->lanes);
    json_t *lanes = json_array();
    for (size_t i = 0; ok && i < set->lanes.lanes.count; i++)
        ok = json_array_append_new(lanes, lane_json(c, set, &set->lanes.lanes.items[i])) == 0;
    return jf_json_if(ok, json_pack("{so so}", "names", JF_JSON_LIST(set->names.texts, name_json),
                                    "lanes", lanes));
}

static bool add_lanes(charter *c, const jf_recording *recording, jf_row_key key, size_t most_bytes,
                      json_t *timeline) {
    json_t *names = json_object_get(timeline, "names");
    lane_set set = {recording, key, .first_name = json_array_size(names)};
    json_t *made = lanes_json(c, &set, most_bytes / FEWEST_BAR_BYTES);
    for (size_t bytes; made && set.lanes.bars.count > set.lanes.lanes.count &&
                       (bytes = jf_json_bytes(made)) > most_bytes;) {
        json_decref(made);
        made = lanes_json(c, &set, jf_json_fewer(set.lanes.bars.count, bytes, most_bytes));
    }
    const bool ok =
        json_array_extend(names, json_object_get(made, "names")) == 0 &&
        json_array_extend(json_object_get(timeline, "lanes"), json_object_get(made, "lanes")) ==
            0 &&
        (set.lanes.hidden_calls == 0 ||
         jf_json_warn(c->warnings,
                      "The timeline of run %d has no lanes for %zu spans, which lie too deep or "
                      "overlap too many others. `--format trace` shows them.",
                      c->run, set.lanes.hidden_calls));
    json_decref(made);
    jf_call_lanes_free(&set.lanes);
    jf_text_set_free(&set.names);
    return ok;
}

static jf_status add_marks(charter *c, jf_row_key key, size_t most_bytes, json_t *timeline,
                           jf_error *err) {
    jf_recording recording;
    jf_status status = jf_source_load(c->source, key, &recording, err);
    if (status == JF_OK && !add_lanes(c, &recording, key, most_bytes, timeline))
        status = jf_fail_memory(err);
    jf_recording_free(&recording);
    return status;
}

static jf_status fill_timeline(charter *c, size_t most_bytes, json_t *timeline, jf_error *err) {
    const jf_report *summary = c->source->summary;
    if (summary->has_epochs)
        JF_TRY(add_marks(c, JF_BY_EPOCH, most_bytes / MARKS_DIVISOR, timeline, err));
    if (summary->has_phases)
        JF_TRY(add_marks(c, JF_BY_PHASE, most_bytes / MARKS_DIVISOR, timeline, err));
    jf_recording recording;
    jf_status status = jf_source_load(c->source, JF_BY_NAME, &recording, err);
    if (status == JF_OK) {
        const bool has_tracks =
            json_object_update_new(timeline, tracks_json(c, &recording, most_bytes / 4)) == 0;
        const size_t used_bytes = JF_MIN(jf_json_bytes(timeline), most_bytes / 4 * 3);
        if (!has_tracks || !add_lanes(c, &recording, JF_BY_NAME, most_bytes - used_bytes, timeline))
            status = jf_fail_memory(err);
    }
    jf_recording_free(&recording);
    return status;
}

static jf_status add_timeline(const jf_source *source, int run, size_t most_bytes,
                              json_t *timelines, json_t *warnings, jf_error *err) {
    charter c = {source, run, .warnings = warnings};
    json_t *timeline = json_pack("{si ss s[] s[]}", "run", run, "title",
                                 jf_run_title(source, &c.scratch), "names", "lanes");
    const jf_status status =
        json_array_append_new(timelines, jf_json_shortened(timeline)) != 0 ? jf_fail_memory(err)
        : source->summary->is_of_nodes ? jf_charts_job_power(source->summary, timeline, err)
                                       : fill_timeline(&c, most_bytes, timeline, err);
    jf_arena_free(&c.scratch);
    return status;
}

/* A job on several nodes has one for their sum, and one for each of the first. */
static jf_status add_run(const jf_source *source, int run, size_t run_count, size_t most_bytes,
                         json_t *timelines, json_t *warnings, jf_error *err) {
    const size_t all = source->summary->sources.count;
    const size_t shown = JF_MIN(all, MOST_TIMELINES / run_count);
    JF_TRY(add_timeline(source, run, most_bytes, timelines, warnings, err));
    for (size_t i = 0; i < shown; i++)
        JF_TRY(add_timeline(&source->summary->sources.items[i], run, most_bytes / shown, timelines,
                            warnings, err));
    return shown == all || jf_json_warn(warnings,
                                        "Run %d has timelines for the first %zu of its %zu nodes, "
                                        "and for the sum of all.",
                                        run, shown, all)
               ? JF_OK
               : jf_fail_memory(err);
}

jf_status jf_charts_timelines(const jf_report *report, size_t run, size_t most_bytes,
                              json_t *timelines, json_t *warnings, jf_error *err) {
    const size_t count = run ? 1 : JF_MIN(report->sources.count, MOST_TIMELINES);
    for (size_t i = 0, used_bytes = 0; i < count && used_bytes < most_bytes; i++) {
        const size_t index = run ? run - 1 : i, first = json_array_size(timelines);
        JF_TRY(add_run(&report->sources.items[index], (int)index + 1, count, most_bytes / count,
                       timelines, warnings, err));
        for (size_t added = first; added < json_array_size(timelines); added++)
            used_bytes += jf_json_bytes(json_array_get(timelines, added));
    }
    return JF_OK;
}
