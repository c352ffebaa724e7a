# The program writes its own manual page and completion scripts, so a cross build has none.
if(CMAKE_CROSSCOMPILING)
  return()
endif()

if(SKBUILD)
  set(share "${SKBUILD_DATA_DIR}/share")
  set(manuals "${share}/man")
else()
  set(share "${CMAKE_INSTALL_DATADIR}")
  set(manuals "${CMAKE_INSTALL_MANDIR}")
endif()

function(install_output name folder)
  set(output "${PROJECT_BINARY_DIR}/share/${name}")
  add_custom_command(OUTPUT "${output}"
    COMMAND ${CMAKE_COMMAND} -E make_directory "${PROJECT_BINARY_DIR}/share"
    COMMAND jouleflow_cli ${ARGN} > "${output}"
    DEPENDS jouleflow_cli
    VERBATIM)
  add_custom_target(share_${name} ALL DEPENDS "${output}")
  install(FILES "${output}" DESTINATION "${folder}")
endfunction()

install_output(jouleflow.1 "${manuals}/man1" manual)
install_output(jouleflow "${share}/bash-completion/completions" completion bash)
install_output(_jouleflow "${share}/zsh/site-functions" completion zsh)
install_output(jouleflow.fish "${share}/fish/vendor_completions.d" completion fish)
