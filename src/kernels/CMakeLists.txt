# jf_add_kernels(FILE [FLAG...]) builds one file with the flags of its instruction set. The kernels
# read words of narrow numbers as floats, and rely on the compiler to vectorise their plain loops.
function(jf_add_kernels file)
  target_sources(jouleflow_core PRIVATE ${file})
  set(flags ${ARGN} -fno-strict-aliasing -fno-trapping-math)
  if(JF_SANITIZE)
    list(APPEND flags -O2 -DJF_COMPACT_KERNELS)
  else()
    list(APPEND flags -O3)
  endif()
  set_source_files_properties(${file} TARGET_DIRECTORY jouleflow_core
    PROPERTIES COMPILE_OPTIONS "${flags}")
endfunction()

target_sources(jouleflow_core PRIVATE precision.c select.c)
jf_add_kernels(portable/kernels.c)
jf_add_kernels(portable/int8.c)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  jf_add_kernels(avx2/kernels.c -mavx2 -mfma)
  jf_add_kernels(avx2/int8.c -mavx2 -mfma)
  jf_add_kernels(avx512/kernels.c -mavx512f -mfma)
  jf_add_kernels(avx512/int8.c -mavx512f -mavx512bw -mavx512vnni -mfma)
  jf_add_kernels(avx512/bf16.c -mavx512f -mavx512bw -mavx512bf16 -mfma)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  jf_add_kernels(neon/kernels.c)
  jf_add_kernels(neon/int8.c -march=armv8.2-a+dotprod)
  jf_add_kernels(neon/bf16.c -march=armv8.2-a+bf16)
endif()
