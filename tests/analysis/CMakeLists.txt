jf_add_test(counters ../support/scene.c)
jf_add_test(rows ../support/scene.c)
