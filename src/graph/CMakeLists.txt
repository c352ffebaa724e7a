jf_require(jf::nanopb pb_decode.h protobuf-nanopb libnanopb-dev)

target_sources(jouleflow_core PRIVATE file.c graph.c message.c npy.c onnx.c onnx_tensor.c tensor.c)
target_link_libraries(jouleflow_core PUBLIC jf::nanopb)
