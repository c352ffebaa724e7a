jf_add_engine_test(monitor)
jf_add_engine_test(session)
foreach(symbol malloc calloc reallocarray posix_memalign
               jf_label_get jf_measuring jf_span_begin jf_span_end jf_span_next)
  target_link_options(test_session PRIVATE LINKER:--wrap=${symbol})
endforeach()
