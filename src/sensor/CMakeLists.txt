# A new driver needs only its file here and its line in drivers.inc.
file(GLOB sources CONFIGURE_DEPENDS *.c)
target_sources(jouleflow_core PRIVATE ${sources})
target_link_libraries(jouleflow_core PUBLIC ${CMAKE_DL_LIBS})
