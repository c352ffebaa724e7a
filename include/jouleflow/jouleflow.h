/* The whole public API. */
#ifndef JOULEFLOW_H
#define JOULEFLOW_H

#include "jouleflow/builder.h"
#include "jouleflow/calibration.h"
#include "jouleflow/cluster.h"
#include "jouleflow/compare.h"
#include "jouleflow/energy.h"
#include "jouleflow/fecom.h"
#include "jouleflow/findings.h"
#include "jouleflow/footprint.h"
#include "jouleflow/formats.h"
#include "jouleflow/import.h"
#include "jouleflow/launcher.h"
#include "jouleflow/live.h"
#include "jouleflow/map.h"
#include "jouleflow/meter.h"
#include "jouleflow/monitor.h"
#include "jouleflow/output.h"
#include "jouleflow/phase.h"
#include "jouleflow/plan.h"
#include "jouleflow/report.h"
#include "jouleflow/sensor.h"
#include "jouleflow/series.h"
#include "jouleflow/session.h"
#include "jouleflow/span.h"
#include "jouleflow/study.h"
#include "jouleflow/tune.h"

#endif
