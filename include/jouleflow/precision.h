/* The number formats in which a session can multiply. */
#ifndef JOULEFLOW_PRECISION_H
#define JOULEFLOW_PRECISION_H

#include "jouleflow/status.h"

/* From the widest to the narrowest. */
typedef enum { JF_PRECISION_FP32, JF_PRECISION_BF16, JF_PRECISION_INT8 } jf_precision;

/* "fp32", "bf16" or "int8"; NULL for any other value. */
JF_API const char *jf_precision_name(jf_precision precision);

JF_API jf_status jf_precision_parse(const char *name, jf_precision *precision, jf_error *err);

#endif
