target_sources(jouleflow_core PRIVATE select.c portable/kernels.c)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  target_sources(jouleflow_core PRIVATE avx2/kernels.c avx512/kernels.c)
  target_compile_definitions(jouleflow_core PRIVATE JF_X86_KERNELS)
  set_source_files_properties(avx2/kernels.c TARGET_DIRECTORY jouleflow_core
    PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma")
  set_source_files_properties(avx512/kernels.c TARGET_DIRECTORY jouleflow_core
    PROPERTIES COMPILE_OPTIONS "-mavx512f;-mfma")
endif()

if(JF_SANITIZE)
  target_compile_definitions(jouleflow_core PRIVATE JF_COMPACT_KERNELS)
  set_property(SOURCE portable/kernels.c avx2/kernels.c avx512/kernels.c
    TARGET_DIRECTORY jouleflow_core APPEND PROPERTY COMPILE_OPTIONS -O2)
endif()
