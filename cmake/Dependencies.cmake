# jf_require(TARGET HEADER LIBRARY PACKAGE) defines an imported target for a system library,
# or stops and names the Debian package that provides it.
function(jf_require target header library package)
  find_path(JF_${library}_INCLUDE ${header})
  find_library(JF_${library}_LIBRARY ${library})
  if(NOT JF_${library}_INCLUDE OR NOT JF_${library}_LIBRARY)
    message(FATAL_ERROR "${header} or lib${library} was not found. Run `make deps`, "
                        "or install the package ${package}.")
  endif()
  add_library(${target} UNKNOWN IMPORTED GLOBAL)
  set_target_properties(${target} PROPERTIES
    IMPORTED_LOCATION "${JF_${library}_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${JF_${library}_INCLUDE}")
endfunction()
