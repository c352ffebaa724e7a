jf_add_engine_test(kernels)
jf_add_engine_test(narrow)
