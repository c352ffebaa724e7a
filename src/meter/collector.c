#include "meter/collector.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/size.h"
#include "base/text_set.h"
#include "meter/gpu_collector.h"
#include "meter/open_spans.h"

typedef struct {
    bool in_use;
    jf_open_spans spans;
    uint32_t shapes;         /* The label that holds the text for the next arguments. */
    jf_recorded_value value; /* The quantity and the time of the next one. */
    jf_gpu_lane gpu;
} lane_reader;

/* Labels are at least three bytes long, so this finds one from its offset without a search. The
 * table is as sparse in memory as the channel's text. */
enum { LABEL_SLOTS = JF_CHANNEL_TEXT_BYTES / 3 + 1 };

enum { MOST_VERSIONS = 200 };

enum { COUNT_STEPS = 4096 };

/* While a commit hangs, as on a file server that is down, the rings are left to fill past this. */
enum { MOST_HELD_EVENTS = 1 << 24 };

struct jf_collector {
    jf_channel *channel;
    lane_reader lanes[JF_LANE_COUNT];
    JF_ARRAY(jf_recorded_thread) ended_threads;
    int64_t thread_count;
    size_t held_events; /* Drained since the last take. */
    jf_text_set labels; /* The channel may hold several copies of a label; here they are one. */
    size_t labels_taken;
    JF_ARRAY(jf_event) foreign_ends;
    int64_t created_ns, lane_read_ns;
    JF_ARRAY(jf_recorded_count) counts;
    JF_ARRAY(size_t) latest_counts; /* For each label: where its last was put. */
    jf_recorded_values values;
    jf_text_set argument_keys; /* Numbers the pairs of a label and its shapes, as in arguments. */
    JF_ARRAY(jf_recorded_arguments) arguments;
    jf_gpu_trace gpu;
    JF_ARRAY(const char *) warnings;
    jf_recorded_scripts scripts;
    jf_text_set versions;
    const char *version_lines;      /* In that set's arena; or NULL. */
    uint32_t label_at[LABEL_SLOTS]; /* The label's number plus one. */
};

jf_collector *jf_collector_create(jf_channel *channel) {
    jf_collector *collector = calloc(1, sizeof *collector);
    if (!collector)
        return NULL;
    collector->channel = channel;
    collector->created_ns = jf_now_ns();
    channel->dropped_events = 0;
    channel->gpu_synced = false;
    jf_board_clear(&channel->board);
    for (size_t i = 0; i < JF_MIN(channel->lanes_used, JF_LANE_COUNT); i++)
        channel->lanes[i].read = channel->lanes[i].written;
    return collector;
}

/* The job can write anywhere in the channel, so nothing in it is trusted. */
static bool read_label(jf_collector *collector, uint32_t offset, uint32_t *label) {
    char text[3 * JF_LABEL_PART_BYTES];
    size_t length = 0;
    for (int part = 0; part < 3; part++) {
        if (offset + length + JF_LABEL_PART_BYTES > JF_CHANNEL_TEXT_BYTES)
            return false;
        const char *source = collector->channel->text + offset + length;
        const size_t part_length = strnlen(source, JF_LABEL_PART_BYTES - 1);
        memcpy(text + length, source, part_length);
        text[length + part_length] = '\0';
        length += part_length + 1;
    }
    return jf_text_set_add(&collector->labels, text, length, label);
}

static inline bool find_label(jf_collector *collector, uint32_t offset, uint32_t *label) {
    if (offset >= JF_CHANNEL_TEXT_BYTES)
        return false;
    uint32_t *slot = &collector->label_at[offset / 3];
    if (!*slot && read_label(collector, offset, label))
        *slot = *label + 1;
    *label = *slot - 1;
    return *slot != 0;
}

static bool is_recent(int64_t time_ns) {
    return 0 <= time_ns && time_ns <= JF_TIME_LIMIT_NS;
}

static void end_span(lane_reader *reader, const jf_event *end) {
    if (is_recent(end->time_ns))
        jf_open_spans_end(&reader->spans, end->subject, end->time_ns);
}

static bool handle_task_event(jf_open_spans *spans, jf_event event) {
    if (event.kind == JF_EVENT_MAKE_TASK)
        return jf_open_spans_make_task(spans, event.subject);
    if (event.kind == JF_EVENT_UNMAKE_TASK)
        jf_open_spans_unmake_task(spans, event.subject);
    else if (event.kind == JF_EVENT_RESUME_TASK)
        jf_open_spans_resume(spans, event.subject);
    else
        spans->running_task = 0;
    return true;
}

/* A lane is drained well within the minute that an event's time can tell apart. */
static int64_t time_of_count(const jf_collector *collector, jf_event event) {
    const int64_t latest_ms = collector->lane_read_ns / JF_NS_PER_MS + 1;
    const int64_t time_ms = latest_ms - (uint16_t)((uint16_t)latest_ms - event.time_ms);
    return JF_MIN(time_ms * JF_NS_PER_MS, collector->lane_read_ns);
}

/* A stretch late in a long job is seldom short, so the counts are summed in steps that grow. */
static bool add_count(jf_collector *collector, uint32_t label, jf_event event) {
    const int64_t time_ns = time_of_count(collector, event);
    const int64_t step_ns = JF_MAX((time_ns - collector->created_ns) / COUNT_STEPS, JF_NS_PER_MS);
    if (!jf_array_reserve(&collector->latest_counts, (size_t)label + 1))
        return false;
    size_t *latest = &collector->latest_counts.items[label];
    jf_recorded_count *sum =
        *latest < collector->counts.count ? &collector->counts.items[*latest] : NULL;
    if (sum && sum->label == label && llabs(time_ns - sum->time_ns) < step_ns) {
        sum->amount += event.amount;
        return true;
    }
    *latest = collector->counts.count;
    return jf_array_push(&collector->counts,
                         (jf_recorded_count){time_ns, label, .amount = event.amount});
}

static bool add_arguments(jf_collector *collector, uint32_t label, uint32_t shapes,
                          jf_event event) {
    const uint32_t key[] = {label, shapes};
    uint32_t number;
    if (!(0 <= event.amount && event.amount < 0x1p64) ||
        !jf_array_reserve(&collector->arguments, collector->argument_keys.texts.count + 1) ||
        !jf_text_set_add(&collector->argument_keys, key, sizeof key, &number))
        return false;
    collector->arguments.count = collector->argument_keys.texts.count;
    jf_recorded_arguments *sum = &collector->arguments.items[number];
    *sum =
        (jf_recorded_arguments){label, collector->labels.texts.items[shapes].bytes,
                                sum->calls + event.calls, sum->bytes + event.calls * event.amount};
    return true;
}

static bool add_value(jf_collector *collector, lane_reader *reader, uint32_t subject,
                      double amount) {
    jf_recorded_value value = reader->value;
    value.subject = subject;
    value.value = amount;
    reader->value.time_ns = 0;
    return value.time_ns != 0 && is_recent(value.time_ns) && isfinite(amount) &&
           jf_array_push(&collector->values, value);
}

/* Every process of a job notes the same versions. */
static bool add_version(jf_collector *collector, const char *line) {
    const size_t count = collector->versions.texts.count;
    uint32_t number;
    if (count == MOST_VERSIONS ||
        !jf_text_set_add(&collector->versions, line, strlen(line), &number))
        return count == MOST_VERSIONS;
    if (number < count)
        return true;
    const char *earlier = collector->version_lines;
    const char *lines = jf_arena_printf(&collector->versions.arena, "%s%s%s",
                                        earlier ? earlier : "", earlier ? "\n" : "", line);
    collector->version_lines = lines ? lines : earlier;
    return lines != NULL;
}

static jf_recorded_label parts_of(const jf_collector *collector, size_t label) {
    const char *name = collector->labels.texts.items[label].bytes, *type = name + strlen(name) + 1;
    return (jf_recorded_label){name, type, type + strlen(type) + 1};
}

static bool add_script(jf_collector *collector, uint32_t label) {
    const jf_recorded_label parts = parts_of(collector, label);
    return jf_array_push(&collector->scripts,
                         (jf_recorded_script){parts.name, parts.type, parts.site});
}

static bool handle_gpu_event(jf_collector *collector, lane_reader *reader, jf_event event) {
    uint32_t label;
    const bool has_text =
        event.kind == JF_EVENT_GPU_LAUNCH && find_label(collector, event.subject, &label);
    return jf_gpu_lane_handle(&reader->gpu, reader->spans.thread.process_id, event,
                              has_text ? collector->labels.texts.items[label].bytes : NULL,
                              &collector->gpu);
}

static bool handle(jf_collector *collector, size_t lane, uint32_t position, jf_event event) {
    if (JF_EVENT_GPU_LAUNCH <= event.kind && event.kind <= JF_EVENT_GPU_PROGRESS)
        return handle_gpu_event(collector, &collector->lanes[lane], event);
    if (event.kind == JF_EVENT_END) {
        if (event.lane != lane)
            return event.lane < JF_LANE_COUNT && jf_array_push(&collector->foreign_ends, event);
        end_span(&collector->lanes[lane], &event);
        return true;
    }
    if (JF_EVENT_MAKE_TASK <= event.kind && event.kind <= JF_EVENT_LEAVE_TASK)
        return handle_task_event(&collector->lanes[lane].spans, event);
    uint32_t label;
    if (!find_label(collector, event.subject, &label))
        return false;
    if (event.kind == JF_EVENT_BEGIN)
        return is_recent(event.time_ns) &&
               jf_open_spans_begin(&collector->lanes[lane].spans, position, label, event.time_ns);
    if (event.kind == JF_EVENT_COUNT)
        return add_count(collector, label, event);
    if (event.kind == JF_EVENT_ARGUMENTS)
        return add_arguments(collector, label, collector->lanes[lane].shapes, event);
    if (event.kind == JF_EVENT_VALUE)
        return add_value(collector, &collector->lanes[lane], label, event.amount);
    if (event.kind == JF_EVENT_QUANTITY) {
        collector->lanes[lane].value = (jf_recorded_value){event.time_ns, .quantity = label};
        return true;
    }
    if (event.kind == JF_EVENT_VERSION)
        return add_version(collector, collector->labels.texts.items[label].bytes);
    if (event.kind == JF_EVENT_SCRIPT)
        return add_script(collector, label);
    if (event.kind == JF_EVENT_RENAME) {
        jf_open_spans_rename(&collector->lanes[lane].spans, event.renamed, label);
        return true;
    }
    if (event.kind == JF_EVENT_SHAPES) {
        collector->lanes[lane].shapes = label;
        return true;
    }
    return jf_array_push(&collector->warnings, collector->labels.texts.items[label].bytes);
}

static void drain_lane(jf_collector *collector, size_t index) {
    jf_channel *channel = collector->channel;
    jf_lane *lane = &channel->lanes[index];
    lane_reader *reader = &collector->lanes[index];
    if (!reader->in_use) {
        reader->in_use = true;
        reader->spans.thread = (jf_recorded_thread){.id = collector->thread_count++,
                                                    .process_id = lane->process_id,
                                                    .thread_id = lane->thread_id};
    }
    const jf_event *ring = jf_lane_ring(channel, index);
    const uint32_t capacity = jf_lane_capacity(index);
    const uint32_t written = lane->written, waiting = JF_MIN(written - lane->read, capacity);
    if (waiting > 0)
        collector->lane_read_ns = jf_now_ns();
    for (uint32_t position = written - waiting; position != written; position++)
        if (!handle(collector, index, position, ring[position & (capacity - 1)]))
            channel->dropped_events++;
    lane->read = written;
    collector->held_events += waiting;
}

/* A span that its thread left open ends when the thread is found gone. */
static void release_lane(jf_collector *collector, size_t index) {
    lane_reader *reader = &collector->lanes[index];
    const int64_t now_ns = jf_now_ns();
    jf_open_spans_end_all(&reader->spans, now_ns);
    if (!jf_gpu_lane_add_gap(&reader->gpu, reader->spans.thread.process_id, now_ns,
                             &collector->gpu) ||
        !jf_array_push(&collector->ended_threads, reader->spans.thread))
        return;
    reader->gpu = (jf_gpu_lane){0};
    reader->spans.thread = (jf_recorded_thread){0};
    reader->in_use = false;
    collector->channel->lanes[index].state = JF_LANE_FREE;
}

void jf_collector_drain(jf_collector *collector) {
    jf_channel *channel = collector->channel;
    uint16_t ended[JF_LANE_COUNT];
    size_t ended_count = 0;
    if (collector->held_events > MOST_HELD_EVENTS)
        return;
    for (size_t i = 0; i < JF_MIN(channel->lanes_used, JF_LANE_COUNT); i++) {
        if (channel->lanes[i].state != JF_LANE_OPEN)
            continue;
        if (!jf_life_goes_on(&channel->lanes[i].life))
            ended[ended_count++] = (uint16_t)i;
        drain_lane(collector, i);
    }
    /* An end from another thread may have been drained before its begin. */
    for (size_t i = 0; i < collector->foreign_ends.count; i++) {
        const jf_event end = collector->foreign_ends.items[i];
        if (channel->lanes[end.lane].state == JF_LANE_OPEN) {
            drain_lane(collector, end.lane);
            end_span(&collector->lanes[end.lane], &end);
        }
    }
    collector->foreign_ends.count = 0;
    for (size_t i = 0; i < ended_count; i++)
        release_lane(collector, ended[i]);
}

static bool take_labels(jf_collector *collector, jf_recording *part) {
    for (; collector->labels_taken < collector->labels.texts.count; collector->labels_taken++)
        if (!jf_array_push(&part->labels, parts_of(collector, collector->labels_taken)))
            return false;
    return true;
}

static bool take_gpu_trace(jf_collector *collector, jf_recording *part) {
    part->run.gpu_synced = collector->channel->gpu_synced != 0;
    part->gpu = collector->gpu;
    collector->gpu = (jf_gpu_trace){0};
    for (const lane_reader *reader = collector->lanes; reader < collector->lanes + JF_LANE_COUNT;
         reader++)
        if (!jf_gpu_lane_add_gap(&reader->gpu, reader->spans.thread.process_id, JF_STILL_OPEN,
                                 &part->gpu))
            return false;
    return true;
}

bool jf_collector_take(jf_collector *collector, jf_recording *part) {
    collector->held_events = 0;
    bool ok = take_labels(collector, part) && take_gpu_trace(collector, part);
    for (size_t i = 0; ok && i < JF_LANE_COUNT; i++)
        if (collector->lanes[i].spans.thread.spans.count > 0)
            ok = jf_open_spans_take(&collector->lanes[i].spans, part);
    while (ok && collector->ended_threads.count > 0) {
        ok = jf_array_push(&part->threads,
                           collector->ended_threads.items[collector->ended_threads.count - 1]);
        collector->ended_threads.count -= ok;
    }
    for (size_t i = 0; ok && i < collector->counts.count; i++)
        ok = jf_array_push(&part->counts, collector->counts.items[i]);
    part->run.counts_are_timed = true;
    for (size_t i = 0; ok && i < collector->arguments.count; i++) {
        jf_recorded_arguments *sum = &collector->arguments.items[i];
        ok = sum->calls == 0 || jf_array_push(&part->arguments, *sum);
        sum->calls = sum->bytes = 0;
    }
    for (size_t i = 0; ok && i < collector->warnings.count; i++)
        ok = jf_array_push(&part->warnings, collector->warnings.items[i]);
    collector->counts.count = collector->warnings.count = 0;
    part->run.versions = collector->version_lines;
    part->values = collector->values;
    collector->values = (jf_recorded_values){0};
    part->scripts = collector->scripts;
    collector->scripts = (jf_recorded_scripts){0};
    part->run.dropped_events = (int64_t)(collector->channel->dropped_events % JF_TIME_LIMIT_NS);
    return ok;
}

void jf_collector_free(jf_collector *collector) {
    if (!collector)
        return;
    for (size_t i = 0; i < JF_LANE_COUNT; i++)
        jf_open_spans_free(&collector->lanes[i].spans);
    for (size_t i = 0; i < collector->ended_threads.count; i++)
        free(collector->ended_threads.items[i].spans.items);
    free(collector->ended_threads.items);
    free(collector->foreign_ends.items);
    free(collector->counts.items);
    free(collector->latest_counts.items);
    free(collector->values.items);
    free(collector->arguments.items);
    jf_text_set_free(&collector->argument_keys);
    jf_gpu_trace_free(&collector->gpu);
    free(collector->warnings.items);
    free(collector->scripts.items);
    jf_text_set_free(&collector->versions);
    jf_text_set_free(&collector->labels);
    free(collector);
}
