#include "device/backend.h"

#include <math.h>

jf_status jf_backend_open(jf_device device, jf_backend **backend, jf_error *err) {
    *backend = NULL;
    return jf_fail(err, JF_UNAVAILABLE, "this build has no %s plug-in", jf_device_name(device));
}

void jf_backend_free(jf_backend *backend) {
    (void)backend;
}

const char *jf_backend_name(const jf_backend *backend) {
    (void)backend;
    return "";
}

jf_precision jf_backend_precision(const jf_backend *backend, jf_precision wanted) {
    (void)backend;
    return wanted;
}

double jf_backend_peak(jf_backend *backend, jf_precision precision) {
    (void)backend;
    (void)precision;
    return NAN;
}

jf_status jf_plan_place_on_device(jf_plan *plan, const jf_context *context, jf_error *err) {
    (void)plan;
    (void)context;
    return jf_fail(err, JF_UNAVAILABLE, "this build has no plug-in");
}
