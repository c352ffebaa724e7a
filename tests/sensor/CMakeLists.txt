jf_add_test(rapl)
