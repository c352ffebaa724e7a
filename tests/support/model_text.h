/* ONNX files from a few lines of text. Statements end with ';', and lists have no spaces:
 *
 *   opset 11;                      the default is 20
 *   input x 1,batch,3;             float32; a name is a free dimension
 *   indices ids 1,4;               an int64 input
 *   weights w 8,3;                 seeded random floats from -1 to 1; "positive" is from 0.5 to 1.5
 *   float half 0.5;  ints axes 1,-1;
 *   y = Gemm x,w transB=1 alpha=0.5;     the node is named after its outputs
 *   output y; */
#ifndef JF_TESTS_MODEL_TEXT_H
#define JF_TESTS_MODEL_TEXT_H

#include "jouleflow/session.h"

/* Returns the path of the file, which lasts until the next call. */
const char *model_write(const char *text);

/* The path of a file with this content, which lasts until the next call. */
const char *model_write_bytes(const void *bytes, size_t size);

jf_graph *model_load(const char *text);

enum { MODEL_MOST_PORTS = 8 };

/* Runs a session on seeded random floats, and indices of 0 and 1. Free dimensions take free_size.
 */
jf_status model_run(const jf_graph *graph, jf_session *session, int64_t free_size,
                    jf_tensor *outputs[MODEL_MOST_PORTS], jf_error *err);

void model_free_tensors(jf_tensor *tensors[MODEL_MOST_PORTS]);

#endif
