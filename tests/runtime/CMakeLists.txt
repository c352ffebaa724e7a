jf_add_engine_test(monitor)
jf_add_engine_test(session)
foreach(symbol malloc calloc reallocarray posix_memalign
               jf_label_get jf_measuring jf_span_begin jf_span_end jf_span_next)
  target_link_options(test_session PRIVATE LINKER:--wrap=${symbol})
endforeach()

jf_add_engine_test(engine_memory)
target_link_libraries(test_engine_memory PRIVATE scarce_memory)
target_compile_definitions(test_engine_memory PRIVATE
  MODELS_FOLDER="${PROJECT_SOURCE_DIR}/tests/graph/corpus/onnx")
