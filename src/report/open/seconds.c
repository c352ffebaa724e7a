#include <math.h>
#include <string.h>

#include "analysis/runs/parameters.h"
#include "base/error.h"
#include "base/size.h"
#include "jouleflow/report.h"

jf_status jf_seconds_parse(const char *text, double *seconds, jf_error *err) {
    static const struct {
        const char *suffix;
        double seconds;
    } units[] = {{"", 1}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}};
    const size_t length = strspn(text, "0123456789.e+-");
    const double number =
        jf_parameter_number(&(jf_parameter){.value = text, .value_length = length});
    for (size_t i = 0; number >= 0 && i < JF_COUNT_OF(units); i++) {
        if (strcmp(text + length, units[i].suffix) == 0 && isfinite(number * units[i].seconds)) {
            *seconds = number * units[i].seconds;
            return JF_OK;
        }
    }
    return jf_fail(err, JF_BAD_ARGUMENT,
                   "\"%s\" is not a time since the job's start, such as 90, 90s, 1.5m or 2h", text);
}
