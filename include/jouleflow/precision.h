/* The ways in which a session can multiply: number formats, kernels and devices. */
#ifndef JOULEFLOW_PRECISION_H
#define JOULEFLOW_PRECISION_H

#include "jouleflow/status.h"

/* docs/tuning/precision.md says which hardware has which. */
typedef enum {
    JF_PRECISION_FP32,
    JF_PRECISION_BF16,
    JF_PRECISION_INT8,
    JF_PRECISION_INT16,
    JF_PRECISION_TF32,
    JF_PRECISION_FP16,
} jf_precision;

/* For a convolution in fp32 or int16 on the CPU. One that Winograd's method does not fit is direct.
 */
typedef enum { JF_KERNEL_AUTO, JF_KERNEL_DIRECT, JF_KERNEL_WINOGRAD } jf_kernel_choice;

typedef enum { JF_DEVICE_CPU, JF_DEVICE_CUDA } jf_device;

/* How one MatMul, Gemm or Conv is to run. */
typedef struct {
    const char *node;
    jf_precision precision;
    jf_kernel_choice kernel;
} jf_choice;

/* Such as "bf16", "winograd" and "cuda"; NULL for a value that is none of them. */
JF_API const char *jf_precision_name(jf_precision precision);
JF_API const char *jf_kernel_choice_name(jf_kernel_choice kernel);
JF_API const char *jf_device_name(jf_device device);

JF_API jf_status jf_precision_parse(const char *name, jf_precision *precision, jf_error *err);
JF_API jf_status jf_kernel_choice_parse(const char *name, jf_kernel_choice *kernel, jf_error *err);
JF_API jf_status jf_device_parse(const char *name, jf_device *device, jf_error *err);

#endif
