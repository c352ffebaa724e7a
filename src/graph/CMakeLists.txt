jf_require(jf::nanopb pb_decode.h protobuf-nanopb libnanopb-dev)

target_sources(jouleflow_core PRIVATE
  constant_index.c dot.c edit.c file.c fingerprint.c graph.c message.c message_writer.c npy.c
  onnx.c onnx_attribute.c onnx_external.c onnx_node.c onnx_reader.c onnx_tensor.c onnx_writer.c
  strings.c tensor.c)
target_link_libraries(jouleflow_core PUBLIC jf::nanopb)
