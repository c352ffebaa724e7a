/* A live view in Prometheus's text format. An estimate has a metric of its own, so that no query
 * adds it to measurements by mistake, and a figure that is not known has no sample. */
#include <math.h>

#include "base/size.h"
#include "live/live.h"
#include "report/terminal.h"

typedef struct {
    const char *name, *value;
} label;

typedef enum { SENSOR, JOB, CALL } subject;
typedef enum { WATTS, JOULES, IS_UP, IS_RESOLVED } quantity;

typedef struct {
    const char *name;
    subject subject;
    quantity quantity;
    bool is_estimate;
    const char *help;
} family;

static const family FAMILIES[] = {
    {"sensor_up", SENSOR, IS_UP, false, "1 if the sensor gave a reading in the last interval."},
    {"sensor_watts", SENSOR, WATTS, false, "Measured mean power over the last interval."},
    {"sensor_joules_total", SENSOR, JOULES, false, "Measured energy since the watch began."},
    {"estimated_cpu_watts", SENSOR, WATTS, true, "An estimate from CPU time, with no sensor."},
    {"estimated_cpu_joules_total", SENSOR, JOULES, true, "That estimate since the watch began."},
    {"job_running", JOB, IS_UP, false, "1 while the job is being recorded."},
    {"job_watts", JOB, WATTS, false, "Measured mean power over the job's last seconds."},
    {"job_joules_total", JOB, JOULES, false, "Measured energy of the job so far."},
    {"estimated_job_watts", JOB, WATTS, true, "The estimated part of the job's power."},
    {"estimated_job_joules_total", JOB, JOULES, true, "The estimated part of the job's energy."},
    {"call_watts", CALL, WATTS, false, "A costly call's own share of the job's measured power."},
    {"estimated_call_watts", CALL, WATTS, true, "Its own share of the job's estimated power."},
    {"call_resolved", CALL, IS_RESOLVED, false, "0 if its interval is too wide to rely on."},
};

static void write_sample(const family *f, const label *labels, size_t count, double value,
                         FILE *out) {
    if (!isfinite(value))
        return;
    fprintf(out, "jouleflow_%s", f->name);
    for (size_t i = 0; i < count; i++) {
        fprintf(out, "%c%s=\"", i ? ',' : '{', labels[i].name);
        for (const char *c = labels[i].value; *c; c++)
            fprintf(out, *c == '\\' || *c == '"' ? "\\%c" : "%c", *c);
        fputs(i + 1 < count ? "\"" : "\"}", out);
    }
    fprintf(out, " %.15g\n", value);
}

static void write_sensor(const family *f, const jf_live_sensor *sensor, FILE *out) {
    const jf_sensor_info *info = sensor->info;
    if (!sensor->is_shown || info->estimated != f->is_estimate)
        return;
    char name[NAME_MAX];
    snprintf(name, sizeof name, "%s", info->name);
    jf_make_printable(name);
    const label labels[] = {{"sensor", name},
                            {"kind", jf_sensor_kind_name(info->kind)},
                            {"source", info->source},
                            {"in_total", info->in_total ? "true" : "false"}};
    const double value = f->quantity == WATTS    ? sensor->watts
                         : f->quantity == JOULES ? sensor->joules
                                                 : !isnan(sensor->watts);
    write_sample(f, labels, f->is_estimate ? 0 : JF_COUNT_OF(labels), value, out);
}

static double part_of(const family *f, jf_two_parts parts) {
    return f->is_estimate ? parts.estimated : parts.measured;
}

static void write_job(const family *f, const jf_live_job *job, FILE *out) {
    const double value = f->quantity == IS_UP    ? job->is_running
                         : f->quantity == JOULES ? part_of(f, job->joules)
                         : job->is_running       ? part_of(f, job->costliest.watts)
                                                 : NAN;
    write_sample(f, &(label){"recording", job->title}, 1, value, out);
}

static void write_calls(const family *f, const jf_live_job *job, FILE *out) {
    for (size_t i = 0; job->is_running && i < job->costliest.count; i++) {
        const jf_costly_call *call = &job->costliest.calls[i];
        const label labels[] = {{"recording", job->title}, {"call", call->name}};
        write_sample(f, labels, JF_COUNT_OF(labels),
                     f->quantity == WATTS ? part_of(f, call->watts) : call->resolved, out);
    }
}

bool jf_write_prometheus(const jf_live *live, const jf_format_options *options, FILE *out) {
    (void)options;
    for (const family *f = FAMILIES; f < FAMILIES + JF_COUNT_OF(FAMILIES); f++) {
        fprintf(out, "# HELP jouleflow_%s %s\n# TYPE jouleflow_%s %s\n", f->name, f->help, f->name,
                f->quantity == JOULES ? "counter" : "gauge");
        for (size_t i = 0; f->subject == SENSOR && i < live->machine.sensors.count; i++)
            write_sensor(f, &live->machine.sensors.items[i], out);
        for (size_t i = 0; f->subject != SENSOR && i < live->jobs.count; i++)
            (f->subject == JOB ? write_job : write_calls)(f, &live->jobs.items[i], out);
    }
    return true;
}
