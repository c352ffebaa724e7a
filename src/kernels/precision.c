#include "jouleflow/precision.h"

#include <string.h>

#include "base/error.h"
#include "base/size.h"

static const char *const names[] = {
    [JF_PRECISION_FP32] = "fp32", [JF_PRECISION_BF16] = "bf16", [JF_PRECISION_INT8] = "int8"};

const char *jf_precision_name(jf_precision precision) {
    return (size_t)precision < JF_COUNT_OF(names) ? names[precision] : NULL;
}

jf_status jf_precision_parse(const char *name, jf_precision *precision, jf_error *err) {
    for (size_t i = 0; i < JF_COUNT_OF(names); i++) {
        if (strcmp(name, names[i]) == 0) {
            *precision = (jf_precision)i;
            return JF_OK;
        }
    }
    return jf_fail(err, JF_BAD_ARGUMENT, "the precision is \"%s\"; it can be fp32, bf16 or int8",
                   name);
}
