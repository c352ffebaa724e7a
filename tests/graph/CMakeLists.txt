jf_add_engine_test(damaged_files)
jf_add_test(builder)

jf_add_fuzzer(npy)
jf_add_fuzzer(onnx)
target_link_options(fuzz_onnx PRIVATE LINKER:--wrap=posix_memalign)
if(JF_FUZZ)
  target_sources(fuzz_onnx PRIVATE onnx_mutator.c)
endif()
