# A new format needs only its file in formats/ and its line in formats.inc.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
target_sources(jouleflow_core PRIVATE ${sources})

add_subdirectory(page)
