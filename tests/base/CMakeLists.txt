jf_add_test(base)
jf_add_test(pool)
jf_add_test(draft)
