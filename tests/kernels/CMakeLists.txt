jf_add_engine_test(kernels)
