jf_add_test(recordings ../support/scene.c)
