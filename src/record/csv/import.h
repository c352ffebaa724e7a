/* What the readers of the three CSV files share. They run in the order in which they appear. */
#ifndef JF_RECORD_CSV_IMPORT_H
#define JF_RECORD_CSV_IMPORT_H

#include "base/text_set.h"
#include "record/csv/cells.h"
#include "record/imported.h"

enum { JF_IMPORT_ENERGY_DECIMALS = 6 }; /* Microjoules: 64 bits hold a megawatt for 100 days. */

typedef struct {
    jf_series description; /* All but the quantity and its unit. */
    size_t listed_line;    /* In the sensors file; 0 if it is not there. */
    size_t sampled_line;   /* Its first in the samples file; 0 if it is not there. */
    jf_recorded_series series[JF_QUANTITY_COUNT];
} jf_imported_sensor;

typedef struct {
    jf_import_csv_options options;
    jf_recording *recording;
    jf_text_set sensor_names, label_texts; /* The recording borrows its texts from these. */
    JF_ARRAY(jf_imported_sensor) sensors;  /* Numbered as their names are. */
} jf_csv_import;

/* One kind of file. visit_header may be NULL. */
typedef struct {
    const jf_csv_column *columns;
    size_t column_count;
    jf_status (*visit_header)(void *context, jf_csv_table *table, jf_error *err);
    jf_status (*visit_row)(void *context, jf_csv_table *table, jf_error *err);
} jf_csv_layout;

jf_status jf_import_table(jf_csv_import *import, const char *path, const jf_csv_layout *layout,
                          void *context, jf_error *err);

/* Finds the sensor, or adds it. The pointer lasts until the next call. */
jf_status jf_import_sensor_named(jf_csv_import *import, const jf_csv_table *table, const char *name,
                                 jf_imported_sensor **sensor, jf_error *err);

jf_status jf_import_sensors(jf_csv_import *import, jf_error *err);

/* Sets the run's start and end to those of the readings of energy and power. */
jf_status jf_import_samples(jf_csv_import *import, jf_error *err);

/* Widens the run to hold the spans. */
jf_status jf_import_spans(jf_csv_import *import, jf_error *err);

#endif
