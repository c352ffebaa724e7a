jf_require(jf::jansson jansson.h jansson libjansson-dev)
target_link_libraries(jouleflow_core PUBLIC jf::jansson)

# A new format needs only its file in formats/ and its line in formats.inc.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
target_sources(jouleflow_core PRIVATE ${sources})

add_subdirectory(page)
