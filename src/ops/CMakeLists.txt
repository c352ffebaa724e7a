jf_require(jf::pcre2 pcre2.h pcre2-8 libpcre2-dev)
target_link_libraries(jouleflow_core PUBLIC jf::pcre2)

# No list, so that a new operator takes only its file and its line in families.inc.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
target_sources(jouleflow_core PRIVATE ${sources})
