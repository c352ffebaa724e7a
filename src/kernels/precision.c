#include "jouleflow/precision.h"

#include "base/names.h"

JF_DEFINE_NAMES(jf_precision, "precision", "fp32", "bf16", "int8", "int16", "tf32", "fp16")
JF_DEFINE_NAMES(jf_kernel_choice, "kernel", "auto", "direct", "winograd")
JF_DEFINE_NAMES(jf_device, "device", "cpu", "cuda")
