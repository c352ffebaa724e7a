/* Our int8 in ONNX's standard operators. docs/tuning/plans.md gives the forms. */
#ifndef JF_TUNE_EXPORT_INT8_H
#define JF_TUNE_EXPORT_INT8_H

#include "tune/export_rewrite.h"

/* The first with all the operators that the forms use. */
enum { JF_INT8_OPSET = 11 };

/* Constant weights, as a matrix whose rows are the channels of each tap in turn. */
typedef struct {
    const jf_tensor *tensor;
    size_t taps, channels, columns;
    size_t channel_stride, column_stride; /* Taps are adjacent. */
} jf_export_weights;

/* These add nodes that make the node's output, and give NULL. Or they add nothing, and give the
 * reason, which reads on from "because". */
const char *jf_export_int8_matmul(jf_rewrite *r, const jf_node *node, const jf_export_weights *w);
const char *jf_export_int8_conv(jf_rewrite *r, const jf_node *node, const jf_export_weights *w);

#endif
