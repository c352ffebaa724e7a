# Helpers of the engine's tests, each compiled once.
find_path(JF_SIMDE_INCLUDE simde/x86/avx512.h)
if(NOT JF_SIMDE_INCLUDE)
  message(FATAL_ERROR "SIMDe was not found. Run `make deps`, or install the package libsimde-dev.")
endif()

set(emulated support/emulated_avx512.c support/emulated_bf16.c support/emulated_int8.c
  support/emulated_int16.c support/emulated_int16_vnni.c support/emulated_amx_bf16.c
  support/emulated_amx_int8.c)
add_library(engine_support STATIC ${emulated} support/model_text.c)
target_include_directories(engine_support PRIVATE . ../include ../src)
target_include_directories(engine_support SYSTEM PRIVATE "${JF_SIMDE_INCLUDE}")
target_link_libraries(engine_support PRIVATE jf::nanopb jf::cmocka)
# Emulated vectors are wider than the registers, which compilers warn about. Their sums wrap.
set_source_files_properties(${emulated}
  PROPERTIES COMPILE_OPTIONS "-Wno-psabi;-O1;-fno-strict-aliasing;-fwrapv")

function(jf_add_engine_test name)
  jf_add_test(${name} ${ARGN})
  target_link_libraries(test_${name} PRIVATE engine_support)
endfunction()
