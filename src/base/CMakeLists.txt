target_sources(jouleflow_core PRIVATE
  arena.c array.c cpus.c draft.c error.c json.c options.c pool.c text.c text_set.c version.c)
target_compile_definitions(jouleflow_core PRIVATE JF_VERSION="${PROJECT_VERSION}")

jf_require(jf::jansson jansson.h jansson libjansson-dev)
jf_require(jf::utf8proc utf8proc.h utf8proc libutf8proc-dev)
target_link_libraries(jouleflow_core PUBLIC jf::jansson jf::utf8proc)
