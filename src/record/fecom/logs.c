/* The raw logs of FECoM's samplers: perf, nvidia-smi, and its reader of the CPU's temperature. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/size.h"
#include "record/decimal.h"
#include "record/fecom/import.h"

enum { MOST_FIELDS = 8, LONGEST_LINE = 4096 };

/* The samplers are started together, and start_times.txt is written just then. */
static const int64_t LONGEST_START_NS = 60 * JF_NS_PER_S;

typedef struct {
    jf_recording *run;
    const char *folder;
    jf_fecom_stream streams[JF_FECOM_STREAM_COUNT];
    int64_t started_ns;                         /* The Unix time at which perf started; or 0. */
    int64_t perf_local_ns, gpu_local_ns;        /* When each log begins, by its own word; or 0. */
    int64_t interval_start_ns, interval_end_ns; /* Of perf's latest row, from its start. */
    int64_t read_until_ns[JF_KIND_RAM + 1];     /* Likewise, for each event. */
    jf_fecom_gpu_clock clock;
    size_t logged_calls;
} log_reader;

typedef jf_status (*line_visitor)(log_reader *reader, char **fields, size_t count, jf_error *err);

static char *trimmed(char *text) {
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length > 0 && strchr(" \t\r\n", text[length - 1]))
        text[--length] = '\0';
    return text;
}

/* perf writes the decimal mark of its locale, and never groups digits. */
static bool parse_scaled(const char *text, int decimals, int64_t *scaled) {
    return jf_number_parse(text, strchr(text, ',') ? ',' : '.', decimals, scaled) == JF_NUMBER_OK &&
           -JF_TIME_LIMIT_NS <= *scaled && *scaled <= JF_TIME_LIMIT_NS;
}

/* The tools put a failed reading in brackets, as in "<not counted>" and "[N/A]". That gives NaN. */
static jf_status parse_reading(const char *text, double *value, jf_error *err) {
    int64_t millionths;
    if (*text == '<' || *text == '[' || strcmp(text, "N/A") == 0)
        *value = NAN;
    else if (parse_scaled(text, 6, &millionths))
        *value = (double)millionths / 1e6;
    else
        return jf_fail(err, JF_BAD_FILE, "\"%s\" is not a number", text);
    return JF_OK;
}

/* As if it were UTC. */
static bool local_time_ns(struct tm *parts, int64_t *time_ns) {
    const time_t seconds = timegm(parts);
    if (seconds <= 0 || seconds >= JF_TIME_LIMIT_NS / JF_NS_PER_S)
        return false;
    *time_ns = seconds * JF_NS_PER_S;
    return true;
}

static jf_status visit_start(log_reader *reader, char **fields, size_t count, jf_error *err) {
    if (count != 2 || !parse_scaled(fields[1], 0, &(int64_t){0}))
        return jf_fail(err, JF_BAD_FILE, "it is not of the form \"PERF_START NANOSECONDS\"");
    if (strcmp(fields[0], "PERF_START") == 0 || !reader->started_ns)
        parse_scaled(fields[1], 0, &reader->started_ns);
    return JF_OK;
}

/* The date is in English in every locale: "# started on Wed Jun  7 17:09:56 2023". */
static void read_perf_date(log_reader *reader, const char *comment) {
    static const char MONTHS[] = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec";
    char month[4];
    int used = 0;
    struct tm parts = {0};
    if (sscanf(comment, "# started on %*s %3s %n", month, &used) == 1 && strstr(MONTHS, month) &&
        strptime(comment + used, "%d %H:%M:%S %Y", &parts)) {
        parts.tm_mon = (int)(strstr(MONTHS, month) - MONTHS) / 4;
        local_time_ns(&parts, &reader->perf_local_ns);
    }
}

static jf_status visit_perf(log_reader *reader, char **fields, size_t count, jf_error *err) {
    if (*fields[0] == '#') {
        read_perf_date(reader, fields[0]);
        return JF_OK;
    }
    int64_t end_ns;
    if (count < 4 || !parse_scaled(fields[0], 9, &end_ns))
        return jf_fail(err, JF_BAD_FILE, "it is not of the form \"SECONDS;JOULES;Joules;EVENT\"");
    if (end_ns != reader->interval_end_ns) {
        reader->interval_start_ns = reader->interval_end_ns;
        reader->interval_end_ns = end_ns;
    }
    const bool is_ram = strstr(fields[3], "energy-ram");
    if (!is_ram && !strstr(fields[3], "energy-pkg"))
        return JF_OK;
    const jf_sensor_kind kind = is_ram ? JF_KIND_RAM : JF_KIND_CPU;
    const int64_t start_ns = reader->interval_start_ns;
    jf_fecom_stream *stream = &reader->streams[kind];
    if (reader->read_until_ns[kind] > start_ns)
        return jf_fail(err, JF_BAD_FILE, "its time is not after that of the event's last row");
    if (reader->read_until_ns[kind] < start_ns)
        JF_TRY(jf_fecom_begin_trace(stream, NULL, err));
    reader->read_until_ns[kind] = end_ns;
    double joules;
    JF_TRY(parse_reading(fields[1], &joules, err));
    return jf_fecom_add_joules(stream, start_ns, end_ns, joules, err);
}

static jf_status visit_gpu(log_reader *reader, char **fields, size_t count, jf_error *err) {
    if (strcmp(fields[0], "timestamp") == 0)
        return JF_OK;
    struct tm parts = {0};
    const char *fraction = strptime(fields[0], "%Y/%m/%d %H:%M:%S", &parts);
    int64_t local_ns, fraction_ns = 0;
    if (count < 2 || !fraction || !local_time_ns(&parts, &local_ns) ||
        (*fraction && (*fraction != '.' || !parse_scaled(fraction, 9, &fraction_ns))))
        return jf_fail(err, JF_BAD_FILE,
                       "it is not of the form \"YYYY/MM/DD HH:MM:SS.mmm, WATTS W, CELSIUS\"");
    local_ns += fraction_ns;
    if (!reader->gpu_local_ns)
        reader->clock.expected_ns = reader->gpu_local_ns = local_ns;
    char *unit = strchr(fields[1], 'W');
    if (unit)
        *unit = '\0';
    double watts, celsius = NAN;
    JF_TRY(parse_reading(trimmed(fields[1]), &watts, err));
    if (count > 2)
        JF_TRY(parse_reading(fields[2], &celsius, err));
    return jf_fecom_add_gpu_row(reader->streams, &reader->clock, local_ns, watts, celsius, err);
}

static jf_status visit_heat(log_reader *reader, char **fields, size_t count, jf_error *err) {
    int64_t time_ns;
    double celsius;
    if (count != 3 || !parse_scaled(fields[2], 0, &time_ns))
        return jf_fail(err, JF_BAD_FILE, "it is not of the form \"SECONDS;CELSIUS;NANOSECONDS\"");
    JF_TRY(parse_reading(fields[1], &celsius, err));
    return isnan(celsius)
               ? JF_OK
               : jf_fecom_add_point(&reader->streams[JF_FECOM_CPU_HEAT], time_ns, celsius, err);
}

static jf_status visit_call(log_reader *reader, char **fields, size_t count, jf_error *err) {
    (void)count, (void)err;
    reader->logged_calls +=
        strcmp(fields[0], "function_executed") != 0 && strcmp(fields[0], "START_MEASUREMENTS") != 0;
    return JF_OK;
}

static jf_status visit_lines(log_reader *reader, FILE *file, const char *separator,
                             line_visitor visit, size_t *number, jf_error *err) {
    char line[LONGEST_LINE];
    while (fgets(line, sizeof line, file)) {
        const bool is_whole = strchr(line, '\n');
        char *rest =
            trimmed(++*number == 1 && strncmp(line, "\xEF\xBB\xBF", 3) == 0 ? line + 3 : line);
        if (!is_whole && !feof(file))
            return jf_fail(err, JF_BAD_FILE, "it is too long, or is not text in UTF-8");
        if (!*rest)
            continue;
        char *fields[MOST_FIELDS];
        size_t count = 0;
        while (rest && count < MOST_FIELDS)
            fields[count++] = trimmed(strsep(&rest, separator));
        const jf_status status = visit(reader, fields, count, err);
        /* A sampler that is stopped may leave half a line. */
        if (status != JF_OK && (is_whole || *number == 1 || status != JF_BAD_FILE))
            return status;
    }
    return ferror(file) ? jf_fail_errno(err, "cannot read it") : JF_OK;
}

/* Any of them may be missing. */
static jf_status read_log(log_reader *reader, const char *name, const char *separator,
                          line_visitor visit, jf_error *err) {
    const char *path = jf_arena_printf(&reader->run->arena, "%s/%s", reader->folder, name);
    if (!path)
        return jf_fail_memory(err);
    JF_TRY(jf_fecom_check_found(path, err));
    FILE *file = fopen(path, "re");
    if (!file)
        return errno == ENOENT ? JF_OK : jf_fail_errno(err, "cannot open %s", path);
    size_t line_number = 0;
    const jf_status status = visit_lines(reader, file, separator, visit, &line_number, err);
    fclose(file);
    if (status != JF_OK)
        jf_error_prefix(err, "%s, line %zu", path, line_number);
    return status;
}

static jf_status shift(jf_fecom_stream *stream, int64_t by_ns, jf_error *err) {
    for (size_t i = 0; i < stream->traces.count; i++) {
        const jf_fecom_trace *trace = &stream->traces.items[i];
        for (size_t point = 0; point < trace->points.count; point++)
            if (llabs(trace->points.items[point].time_ns += by_ns) > JF_TIME_LIMIT_NS)
                return jf_fail(err, JF_BAD_FILE, "the logs have times after 2042");
    }
    return JF_OK;
}

/* perf counts from its own start, and both logs give local time with no zone. */
static jf_status set_clocks(log_reader *reader, jf_error *err) {
    const bool gpu_dates_perf =
        reader->gpu_local_ns &&
        (!reader->perf_local_ns ||
         llabs(reader->gpu_local_ns - reader->perf_local_ns) < 2 * JF_NS_PER_S);
    const int64_t local_ns = gpu_dates_perf ? reader->gpu_local_ns : reader->perf_local_ns;
    const int64_t ahead_ns = local_ns ? local_ns - reader->started_ns : 0;
    int64_t zone_ns = jf_fecom_zone_offset_ns(ahead_ns), zero_ns = reader->started_ns;
    if (!reader->started_ns || llabs(ahead_ns - zone_ns) > LONGEST_START_NS) {
        zone_ns = 0;
        zero_ns = local_ns;
        JF_TRY(jf_import_warn(reader->run, err,
                              "start_times.txt is %s, so the logs' local time is taken as UTC.",
                              reader->started_ns ? "from another time" : "missing"));
    }
    JF_TRY(shift(&reader->streams[JF_FECOM_CPU], zero_ns, err));
    JF_TRY(shift(&reader->streams[JF_FECOM_RAM], zero_ns, err));
    JF_TRY(shift(&reader->streams[JF_FECOM_GPU], -zone_ns, err));
    return shift(&reader->streams[JF_FECOM_GPU_HEAT], -zone_ns, err);
}

/* The job is the time that every sensor covers. */
static jf_status bound_run(log_reader *reader, jf_error *err) {
    jf_recording *recording = reader->run;
    jf_run_info *run = &recording->run;
    *run = (jf_run_info){.start_ns = INT64_MIN, .end_ns = INT64_MAX, .rest_name = ""};
    for (size_t i = 0; i < recording->series.count; i++) {
        const jf_recorded_series *series = &recording->series.items[i];
        if (series->series.quantity == JF_TEMPERATURE || series->samples.count < 2)
            continue;
        run->start_ns = JF_MAX(run->start_ns, series->samples.items[0].time_ns);
        run->end_ns = JF_MIN(run->end_ns, series->samples.items[series->samples.count - 1].time_ns);
    }
    run->idle_start_ns = run->idle_end_ns = run->start_ns;
    if (run->end_ns == INT64_MAX)
        return jf_fail(err, JF_BAD_FILE, "%s has no readings in perf.txt or nvidia_smi.txt",
                       reader->folder);
    if (run->start_ns >= run->end_ns)
        return jf_fail(err, JF_BAD_FILE,
                       "perf.txt and nvidia_smi.txt in %s are from different times; "
                       "import each from a folder of its own",
                       reader->folder);
    return JF_OK;
}

static jf_status warn_of_unused_logs(log_reader *reader, jf_error *err) {
    jf_recording *recording = reader->run;
    for (size_t i = 0; i < recording->series.count; i++) {
        jf_recorded_series *series = &recording->series.items[i];
        if (series->series.quantity != JF_TEMPERATURE ||
            series->series.sensor.kind != JF_KIND_CPU ||
            (series->samples.items[0].time_ns <= recording->run.end_ns &&
             series->samples.items[series->samples.count - 1].time_ns >= recording->run.start_ns))
            continue;
        series->samples.count = 0;
        JF_TRY(jf_import_warn(recording, err,
                              "cpu_temperature.txt is from another time than the other logs, and "
                              "is left out."));
    }
    if (reader->logged_calls == 0)
        return JF_OK;
    return jf_import_warn(recording, err,
                          "execution_log.txt names %zu calls, but not when they ran, so they have "
                          "no rows. Their experiment files have that.",
                          reader->logged_calls);
}

static jf_status read_logs(log_reader *reader, jf_error *err) {
    for (int kind = 0; kind < JF_FECOM_COMPONENTS; kind++)
        JF_TRY(jf_fecom_begin_trace(&reader->streams[kind], NULL, err));
    JF_TRY(read_log(reader, "start_times.txt", " ", visit_start, err));
    JF_TRY(read_log(reader, "perf.txt", ";", visit_perf, err));
    JF_TRY(read_log(reader, "nvidia_smi.txt", ",", visit_gpu, err));
    JF_TRY(read_log(reader, "cpu_temperature.txt", ";", visit_heat, err));
    JF_TRY(read_log(reader, "execution_log.txt", ";", visit_call, err));
    JF_TRY(set_clocks(reader, err));
    JF_TRY(jf_fecom_join_streams(reader->streams, reader->run, err));
    JF_TRY(bound_run(reader, err));
    return warn_of_unused_logs(reader, err);
}

jf_status jf_fecom_read_logs(jf_fecom_import *import, const char *folder, jf_error *err) {
    log_reader reader = {.folder = folder};
    JF_TRY(jf_imported_add_run(import->result, &reader.run, err));
    const jf_status status = read_logs(&reader, err);
    jf_fecom_free_streams(reader.streams);
    return status;
}
