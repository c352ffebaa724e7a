# The plug-in shares no code with the library, and the C compiler's options do not suit nvcc.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "" LINK_OPTIONS "")

if(NOT CMAKE_CUDA_ARCHITECTURES)
  # Code for 8.0 also runs on 8.6 and 8.9. The driver compiles that of 9.0 for newer cards.
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
endif()
enable_language(CUDA)
find_package(CUDAToolkit 12 REQUIRED)
find_path(JF_CUDNN_INCLUDE cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
find_library(JF_CUDNN_LIBRARY NAMES cudnn libcudnn.so.9 HINTS ${CUDAToolkit_LIBRARY_DIR})
if(NOT JF_CUDNN_INCLUDE OR NOT JF_CUDNN_LIBRARY)
  message(FATAL_ERROR "cuDNN 9 was not found. Install it, or add its folder to CMAKE_PREFIX_PATH.")
endif()

add_library(jouleflow_cuda MODULE
  attention.cu card.cu convolution.cu lanes.cu map.cu pool.cu product.cu routine.cu)
target_include_directories(jouleflow_cuda PRIVATE .. ../../include)
target_include_directories(jouleflow_cuda SYSTEM PRIVATE "${JF_CUDNN_INCLUDE}")
target_link_libraries(jouleflow_cuda PRIVATE CUDA::cublasLt "${JF_CUDNN_LIBRARY}")
target_link_options(jouleflow_cuda PRIVATE LINKER:--no-undefined LINKER:--exclude-libs,ALL)
target_compile_options(jouleflow_cuda PRIVATE -Xcompiler=-Wall)
if(JF_WERROR)
  target_compile_options(jouleflow_cuda PRIVATE --Werror=all-warnings -Xcompiler=-Werror)
endif()
set_target_properties(jouleflow_cuda PROPERTIES
  CUDA_STANDARD 17
  CUDA_STANDARD_REQUIRED ON
  CUDA_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}"
  INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS jouleflow_cuda LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")
