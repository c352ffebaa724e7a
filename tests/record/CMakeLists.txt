jf_add_test(recordings ../support/scene.c)
jf_add_test(import)
jf_add_test(fecom)
jf_add_test(gpu_tables)
