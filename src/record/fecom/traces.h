/* Joining the traces of FECoM's samplers, which restart after every call, into series. */
#ifndef JF_RECORD_FECOM_TRACES_H
#define JF_RECORD_FECOM_TRACES_H

#include "record/fecom/layout.h"
#include "record/recording.h"

/* No reading of a real machine is larger, in joules or in watts. */
#define JF_FECOM_LARGEST_READING 1e9

typedef enum {
    JF_FECOM_CPU = JF_KIND_CPU,
    JF_FECOM_RAM = JF_KIND_RAM,
    JF_FECOM_GPU = JF_KIND_GPU,
    /* Jouleflow's own records have the sum of each kind's sensors, as a counter. */
    JF_FECOM_SUMS,
    JF_FECOM_ESTIMATES = JF_FECOM_SUMS + JF_FECOM_COMPONENTS,
    JF_FECOM_CPU_HEAT = JF_FECOM_ESTIMATES + JF_FECOM_COMPONENTS,
    JF_FECOM_GPU_HEAT,
    JF_FECOM_STREAM_COUNT
} jf_fecom_stream_id;

/* The value is a counter's joules, a gauge's watts, or degrees Celsius. */
typedef struct {
    int64_t time_ns;
    double value;
} jf_fecom_point;

/* Readings with no hole between them. */
typedef struct {
    JF_ARRAY(jf_fecom_point) points;
    const char *counter_id; /* Traces that have the same one are parts of one counter; or NULL. */
} jf_fecom_trace;

typedef struct {
    JF_ARRAY(jf_fecom_trace) traces;
    double update_s; /* 0 unless the records state it. */
    double idle_count, idle_watts_sum, idle_squares_sum, idle_error_watts; /* Likewise. */
} jf_fecom_stream;

/* Later points go to a new trace. The id must last until the streams are joined. */
jf_status jf_fecom_begin_trace(jf_fecom_stream *stream, const char *counter_id, jf_error *err);

/* Adds to the latest trace. */
jf_status jf_fecom_add_point(jf_fecom_stream *stream, int64_t time_ns, double value, jf_error *err);

/* Adds a row of perf, which has the joules since the row before. NaN is a hole. */
jf_status jf_fecom_add_joules(jf_fecom_stream *stream, int64_t start_ns, int64_t end_ns,
                              double joules, jf_error *err);

/* nvidia-smi writes local time with no zone, which changes with daylight saving. */
typedef struct {
    int64_t expected_ns; /* At first, when it was started; then its latest reading. */
    int64_t offset_ns;
} jf_fecom_gpu_clock;

/* Adds a row of nvidia-smi. Watts that are NaN are a hole. */
jf_status jf_fecom_add_gpu_row(jf_fecom_stream *streams, jf_fecom_gpu_clock *clock,
                               int64_t local_ns, double watts, double celsius, jf_error *err);

/* The part of a difference between two clocks that their time zones explain; 0 if they do not. */
int64_t jf_fecom_zone_offset_ns(int64_t difference_ns);

/* Adds a series for each of the JF_FECOM_STREAM_COUNT streams that has readings, with holes marked
 * as analysis/readings/energy_curve.h reads them. It warns of a sampler that has a trace but no
 * reading. */
jf_status jf_fecom_join_streams(jf_fecom_stream *streams, jf_recording *recording, jf_error *err);

void jf_fecom_free_streams(jf_fecom_stream *streams);

#endif
