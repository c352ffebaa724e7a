# One build of this module loads in every CPython from 3.10 on, whichever headers it was built with.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
add_library(jouleflow_hook MODULE arguments.c call.c loops.c module.c names.c
  original_code.c place.c products.c regions.c sites.c spans.c table.c taps.c tasks.c torch_modules.c
  torch_operators.c torch_steps.c)
# A measured call is a dozen calls into libpython, each a jump shorter this way.
target_compile_options(jouleflow_hook PRIVATE -fno-plt)
target_link_libraries(jouleflow_hook PRIVATE jouleflow Python::Module ${CMAKE_DL_LIBS})
set_target_properties(jouleflow_hook PROPERTIES
  PREFIX "" OUTPUT_NAME _hook SUFFIX .abi3.so INSTALL_RPATH "$ORIGIN")
install(TARGETS jouleflow_hook DESTINATION "${CMAKE_INSTALL_LIBDIR}")
