/* A device besides the CPU, as the planner and the runtime see it. */
#ifndef JF_DEVICE_BACKEND_H
#define JF_DEVICE_BACKEND_H

#include "plan/plan.h"

/* Loads the device's plug-in. The error says what is missing. A session opens one, which all its
 * plans and replicas share, and frees it after them. */
jf_status jf_backend_open(jf_device device, jf_backend **backend, jf_error *err);

/* Accepts NULL. */
void jf_backend_free(jf_backend *backend);

/* Such as "NVIDIA H100 80GB HBM3". */
const char *jf_backend_name(const jf_backend *backend);

/* The one that was asked for, or else the next wider that the device has. */
jf_precision jf_backend_precision(const jf_backend *backend, jf_precision wanted);

/* Operations a second, with two for a multiply-add. NaN if it is not known. */
double jf_backend_peak(jf_backend *backend, jf_precision precision);

/* Replaces each stretch of steps that context->backend can run by one step that has them as its
 * members. It comes after fusion and layout. The steps that are left are prepared for the CPU. */
jf_status jf_plan_place_on_device(jf_plan *plan, const jf_context *context, jf_error *err);

#endif
