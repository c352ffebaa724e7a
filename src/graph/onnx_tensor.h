/* ONNX's TensorProto, with its data inside or in another file. */
#ifndef JF_GRAPH_ONNX_TENSOR_H
#define JF_GRAPH_ONNX_TENSOR_H

#include "graph/message.h"
#include "graph/tensor.h"

enum { JF_ONNX_TENSOR_NAME = 8 };

/* Copies the tensor out of the message, or out of the file beside model_path that it names. */
jf_status jf_onnx_read_tensor(jf_message message, const char *model_path, jf_source_list *sources,
                              jf_tensor **tensor, jf_error *err);

#endif
