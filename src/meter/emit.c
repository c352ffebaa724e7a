/* The measured side of a channel: labels, and the writing of events. */
#include "meter/emit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/line.h"
#include "base/size.h"
#include "base/text_set.h"
#include "jouleflow/span.h"
#include "meter/cuda/sync.h"
#include "meter/isolate.h"
#include "record/scripts.h"

enum { LABELS_PER_PAGE = 1024, LABEL_PAGES = 1024, MOST_PROBES = 16 };

typedef struct {
    jf_text text;
    _Atomic uint32_t channel_offset; /* 0 until the current channel has the text. */
    atomic_bool is_script;
} label_entry;

static struct {
    pthread_once_t started;
    pthread_mutex_t lock; /* Guards label_texts, and changes of channel. */
    _Atomic(jf_channel *) channel;
    /* Changes with the channel and in a forked child, which voids every lane and open span. */
    _Atomic uint16_t generation;
    jf_text_set label_texts;
    /* Pages never move, so spans read them without the lock. */
    label_entry *label_pages[LABEL_PAGES];
    _Atomic uint32_t label_count;
    bool isolates, syncs;
    bool waits; /* For either reason. */
} process = {.started = PTHREAD_ONCE_INIT, .lock = PTHREAD_MUTEX_INITIALIZER, .generation = 1};

typedef struct {
    jf_lane *lane;
    jf_event *ring;
    uint32_t capacity;
    uint32_t read; /* Refreshed only when the ring looks full, to leave that cache line alone. */
    uint16_t index, generation;
    jf_span task; /* The one that was last resumed. */
} lane_writer;

static _Thread_local lane_writer this_thread;

static void lock_process(void) {
    pthread_mutex_lock(&process.lock);
}

static void unlock_process(void) {
    pthread_mutex_unlock(&process.lock);
}

static void next_generation(void) {
    process.generation = process.generation % UINT16_MAX + 1;
}

static void enter_forked_child(void) {
    next_generation();
    unlock_process();
}

static void start_process(void) {
    pthread_atfork(lock_process, unlock_process, enter_forked_child);
    const char *address = secure_getenv(JF_CHANNEL_VARIABLE);
    if (address)
        process.channel = jf_channel_attach(address);
    process.isolates = process.channel && jf_isolate_configure();
    process.syncs = jf_gpu_sync_is_wanted();
    process.waits = process.isolates || process.syncs;
}

jf_channel *jf_emit_channel(void) {
    pthread_once(&process.started, start_process);
    return process.channel;
}

static label_entry *entry_of(jf_label label) {
    return &process.label_pages[(label - 1) / LABELS_PER_PAGE][(label - 1) % LABELS_PER_PAGE];
}

void jf_emit_set_channel(jf_channel *channel) {
    if (jf_emit_channel() == channel)
        return;
    lock_process();
    for (jf_label label = 1; label <= process.label_count; label++)
        entry_of(label)->channel_offset = 0;
    process.channel = channel;
    next_generation();
    unlock_process();
}

/* Appends a terminated part, cut between two characters if it is too long. */
static size_t append_part(char *text, size_t used, const char *part) {
    size_t length = part ? strnlen(part, JF_LABEL_PART_BYTES - 1) : 0;
    while (length > 0 && (part[length] & 0xc0) == 0x80)
        length--;
    if (length)
        memcpy(text + used, part, length);
    text[used + length] = '\0';
    return used + length + 1;
}

static jf_label intern_label(const char *text, size_t length) {
    const size_t page = process.label_count / LABELS_PER_PAGE;
    if (page == LABEL_PAGES)
        return 0;
    if (!process.label_pages[page])
        process.label_pages[page] = calloc(LABELS_PER_PAGE, sizeof(label_entry));
    uint32_t number;
    if (!process.label_pages[page] || !jf_text_set_add(&process.label_texts, text, length, &number))
        return 0;
    if (number == process.label_count) {
        entry_of(number + 1)->text = process.label_texts.texts.items[number];
        process.label_count++;
    }
    return number + 1;
}

jf_label jf_label_get(const char *name, const char *type, const char *site) {
    jf_emit_channel();
    char text[3 * JF_LABEL_PART_BYTES];
    const size_t length =
        append_part(text, append_part(text, append_part(text, 0, name), type), site);
    lock_process();
    const jf_label label = intern_label(text, length);
    unlock_process();
    return label;
}

static inline jf_channel *recording_channel(void) {
    jf_channel *channel = atomic_load_explicit(&process.channel, memory_order_acquire);
    return channel && atomic_load_explicit(&channel->recording, memory_order_relaxed) ? channel
                                                                                      : NULL;
}

bool jf_measuring(void) {
    return jf_emit_channel() && recording_channel();
}

static uint32_t append_text(jf_channel *channel, jf_text text) {
    uint32_t offset = channel->text_used_bytes;
    do {
        if (offset + text.length > JF_CHANNEL_TEXT_BYTES)
            return 0;
    } while (!atomic_compare_exchange_weak(&channel->text_used_bytes, &offset,
                                           offset + (uint32_t)text.length));
    memcpy(channel->text + offset, text.bytes, text.length);
    return offset;
}

/* A second copy, after a race or in a crowded table, costs only room. */
static uint32_t publish_text(jf_channel *channel, jf_text text) {
    const uint64_t hash = jf_hash_bytes(text.bytes, text.length);
    for (uint64_t probe = 0; probe < MOST_PROBES; probe++) {
        _Atomic uint32_t *slot = &channel->text_slots[(hash + probe) % JF_CHANNEL_TEXT_SLOTS];
        uint32_t offset = *slot;
        if (!offset)
            *slot = offset = append_text(channel, text);
        if (!offset || (offset + text.length <= JF_CHANNEL_TEXT_BYTES &&
                        memcmp(channel->text + offset, text.bytes, text.length) == 0))
            return offset;
    }
    return append_text(channel, text);
}

static uint32_t publish_label(jf_channel *channel, label_entry *entry) {
    const uint32_t offset = publish_text(channel, entry->text);
    entry->channel_offset = offset;
    return offset;
}

static inline uint32_t label_offset(jf_channel *channel, jf_label label) {
    if (label - 1 >= atomic_load_explicit(&process.label_count, memory_order_acquire))
        return 0;
    label_entry *entry = entry_of(label);
    const uint32_t offset = atomic_load_explicit(&entry->channel_offset, memory_order_acquire);
    return offset ? offset : publish_label(channel, entry);
}

static bool claim_lane(jf_channel *channel, lane_writer *writer) {
    for (uint32_t index = 0; index < JF_LANE_COUNT; index++) {
        jf_lane *lane = &channel->lanes[index];
        uint32_t state = JF_LANE_FREE;
        if (lane->state != state ||
            !atomic_compare_exchange_strong(&lane->state, &state, JF_LANE_CLAIMED))
            continue;
        if (!jf_life_begin(&lane->life)) {
            lane->state = JF_LANE_FREE;
            return false;
        }
        lane->process_id = getpid();
        lane->thread_id = (int32_t)syscall(SYS_gettid);
        uint32_t used = channel->lanes_used;
        while (used <= index &&
               !atomic_compare_exchange_weak(&channel->lanes_used, &used, index + 1))
            continue;
        *writer = (lane_writer){.lane = lane,
                                .ring = jf_lane_ring(channel, index),
                                .capacity = jf_lane_capacity(index),
                                .read = lane->read,
                                .index = (uint16_t)index,
                                .generation = process.generation};
        lane->state = JF_LANE_OPEN;
        return true;
    }
    return false;
}

static inline uint16_t generation_now(void) {
    return atomic_load_explicit(&process.generation, memory_order_relaxed);
}

/* Returns the event's place as a jf_span, or 0 if it was dropped. */
static inline jf_span emit(jf_channel *channel, jf_event event) {
    lane_writer *writer = &this_thread;
    const bool is_end = event.kind == JF_EVENT_END;
    const bool is_of_task = JF_EVENT_MAKE_TASK <= event.kind && event.kind <= JF_EVENT_LEAVE_TASK;
    if ((is_end || is_of_task || event.subject) &&
        (writer->generation == generation_now() || claim_lane(channel, writer))) {
        /* The last quarter of a ring is kept for ends, so a span that began also ends. */
        const uint32_t limit = is_end || event.kind == JF_EVENT_MAKE_TASK
                                   ? writer->capacity
                                   : writer->capacity / 4 * 3;
        const uint32_t position =
            atomic_load_explicit(&writer->lane->written, memory_order_relaxed);
        if (position - writer->read >= limit)
            writer->read = atomic_load_explicit(&writer->lane->read, memory_order_acquire);
        if (position - writer->read < limit) {
            writer->ring[position & (writer->capacity - 1)] = event;
            atomic_store_explicit(&writer->lane->written, position + 1, memory_order_release);
            return (uint64_t)writer->generation << 48 | (uint64_t)writer->index << 32 | position;
        }
    }
    atomic_fetch_add_explicit(&channel->dropped_events, 1, memory_order_relaxed);
    return 0;
}

static inline void emit_end(jf_channel *channel, jf_span span, int64_t time_ns) {
    if (span >> 48 == generation_now())
        emit(channel, (jf_event){.time_ns = time_ns,
                                 .subject = (uint32_t)span,
                                 .kind = JF_EVENT_END,
                                 .lane = (uint16_t)(span >> 32)});
}

jf_span jf_emit_next(jf_span span, jf_label label) {
    jf_channel *channel = recording_channel();
    if (!channel)
        return 0;
    const uint32_t offset = label_offset(channel, label);
    const int64_t time_ns = jf_now_ns();
    emit_end(channel, span, time_ns);
    if (!label)
        return 0;
    return emit(channel, (jf_event){.time_ns = time_ns, .subject = offset, .kind = JF_EVENT_BEGIN});
}

const char *jf_emit_label_name(jf_label label) {
    return label - 1 < process.label_count ? entry_of(label)->text.bytes : "\0\0";
}

static void sync_if_wanted(jf_span span, jf_label label) {
    jf_channel *channel = recording_channel();
    if (process.syncs && channel && (span || label) && jf_gpu_sync() && !channel->gpu_synced)
        channel->gpu_synced = true;
}

jf_span jf_emit_mark(jf_span span, jf_label label) {
    sync_if_wanted(span, label);
    return jf_emit_next(span, label);
}

/* Not inlined, so that spans which do not wait save no registers for it. */
__attribute__((noinline)) static jf_span wait_then_next(jf_span span, jf_label label) {
    sync_if_wanted(span, label);
    return process.isolates ? jf_isolate_next(span, label) : jf_emit_next(span, label);
}

jf_span jf_span_next(jf_span span, jf_label label) {
    return process.waits ? wait_then_next(span, label) : jf_emit_next(span, label);
}

jf_span jf_span_begin(jf_label label) {
    return jf_span_next(0, label);
}

void jf_span_end(jf_span span) {
    jf_channel *channel = span ? recording_channel() : NULL;
    if (channel && process.waits)
        wait_then_next(span, 0);
    else if (channel)
        emit_end(channel, span, jf_now_ns());
}

uint32_t jf_emit_label_offset(jf_channel *channel, jf_label label) {
    return label_offset(channel, label);
}

bool jf_emit_together(jf_channel *channel, const jf_event *events, uint32_t count) {
    lane_writer *writer = &this_thread;
    if (writer->generation != generation_now() && !claim_lane(channel, writer))
        return false;
    const uint32_t position = atomic_load_explicit(&writer->lane->written, memory_order_relaxed);
    if (position - writer->read + count > writer->capacity / 4 * 3)
        writer->read = atomic_load_explicit(&writer->lane->read, memory_order_acquire);
    if (position - writer->read + count > writer->capacity / 4 * 3)
        return false;
    for (uint32_t i = 0; i < count; i++)
        writer->ring[(position + i) & (writer->capacity - 1)] = events[i];
    atomic_store_explicit(&writer->lane->written, position + count, memory_order_release);
    return true;
}

static bool emit_note(jf_label label, jf_event event) {
    jf_channel *channel = label ? recording_channel() : NULL;
    if (channel)
        event.subject = label_offset(channel, label);
    return channel && emit(channel, event);
}

static bool is_of_this_thread(jf_span span) {
    return span >> 48 == generation_now() && this_thread.generation == span >> 48 &&
           (uint16_t)(span >> 32) == this_thread.index;
}

static bool emit_task_event(jf_event_kind kind, jf_span task) {
    jf_channel *channel = recording_channel();
    return channel && emit(channel, (jf_event){.subject = (uint32_t)task, .kind = (uint16_t)kind});
}

void jf_task_resume(jf_span task) {
    task = is_of_this_thread(task) ? task : 0;
    if (task != this_thread.task &&
        emit_task_event(task ? JF_EVENT_RESUME_TASK : JF_EVENT_LEAVE_TASK, task))
        this_thread.task = task;
}

jf_span jf_task_begin(jf_label label, jf_span parent) {
    jf_task_resume(parent);
    const jf_span task = jf_span_begin(label);
    if (task && emit_task_event(JF_EVENT_MAKE_TASK, task))
        this_thread.task = task;
    return task;
}

void jf_task_end(jf_span task, bool has_waited) {
    if (!has_waited && is_of_this_thread(task))
        emit_task_event(JF_EVENT_UNMAKE_TASK, task);
    jf_span_end(task);
    if (this_thread.task == task)
        this_thread.task = 0;
}

void jf_span_rename(jf_span span, jf_label label) {
    if (is_of_this_thread(span))
        emit_note(label, (jf_event){.kind = JF_EVENT_RENAME, .renamed = (uint32_t)span});
}

void jf_count(jf_label label, double amount) {
    if (isfinite(amount) && recording_channel())
        emit_note(label, (jf_event){.kind = JF_EVENT_COUNT,
                                    .amount = amount,
                                    .time_ms = (uint16_t)(jf_now_ns() / JF_NS_PER_MS + 1)});
}

void jf_note_arguments(jf_label label, double bytes, const char *shapes, uint32_t calls) {
    if (label && calls > 0 && jf_measuring() &&
        emit_note(jf_label_get(shapes, NULL, NULL), (jf_event){.kind = JF_EVENT_SHAPES}))
        emit_note(label, (jf_event){.kind = JF_EVENT_ARGUMENTS,
                                    .amount = bytes,
                                    .calls = (uint16_t)JF_MIN(calls, UINT16_MAX)});
}

void jf_note_version(const char *library, const char *version) {
    if (!library || !*library || !version || !*version || !jf_measuring())
        return;
    jf_line line = "";
    jf_line_append(line, "version.%.*s=%.*s", (int)strcspn(library, "=\r\n"), library,
                   (int)strcspn(version, "\r\n"), version);
    emit_note(jf_label_get(line, NULL, NULL), (jf_event){.kind = JF_EVENT_VERSION});
}

void jf_note_script(const char *name, const char *path, const char *content, size_t size) {
    if (!name || !path || !content)
        return;
    const jf_label label = jf_label_get(name, path, jf_digest_script(content, size).text);
    if (label && !atomic_exchange(&entry_of(label)->is_script, true))
        emit_note(label, (jf_event){.kind = JF_EVENT_SCRIPT});
}

void jf_emit_scripts(void) {
    for (jf_label label = 1; label <= process.label_count; label++)
        if (entry_of(label)->is_script)
            emit_note(label, (jf_event){.kind = JF_EVENT_SCRIPT});
}

void jf_warn(const char *message) {
    if (jf_measuring())
        emit_note(jf_label_get(message, NULL, NULL), (jf_event){.kind = JF_EVENT_WARNING});
}
