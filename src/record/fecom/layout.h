/* The names in FECoM's experiment files, which the importer and the report share. */
#ifndef JF_RECORD_FECOM_LAYOUT_H
#define JF_RECORD_FECOM_LAYOUT_H

#include "jouleflow/sensor.h"

/* Its components are the first kinds of sensor, and have the same names. */
enum { JF_FECOM_COMPONENTS = JF_KIND_GPU + 1 };

#define JF_FECOM_ELAPSED "time_elapsed"
#define JF_FECOM_JOULES "energy (J)"
#define JF_FECOM_WATTS "power_draw (W)"
#define JF_FECOM_TIMESTAMP "timestamp"
#define JF_FECOM_CELSIUS "temperature"

/* The key, among a record's settings, of what only Jouleflow writes. See docs/moving.md. */
#define JF_FECOM_EXTENSION "jouleflow"

#endif
