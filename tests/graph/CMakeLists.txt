jf_add_engine_test(damaged_files)
jf_add_test(builder)
