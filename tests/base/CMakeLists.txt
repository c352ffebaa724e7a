jf_add_test(base)
