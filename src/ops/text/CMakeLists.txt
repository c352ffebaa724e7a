jf_require(jf::pcre2 pcre2.h pcre2-8 libpcre2-dev)
target_link_libraries(jouleflow_core PUBLIC jf::pcre2)
target_sources(jouleflow_core PRIVATE
  csv.c csv_rows.c files.c histogram.c pattern.c pieces.c strings.c unicode.c
  vocabulary.c word_counts.c wordpiece.c)
