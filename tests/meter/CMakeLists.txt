jf_add_test(meter ../support/scene.c)
