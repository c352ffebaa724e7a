jf_add_test(calibration_file)
jf_add_test(meter ../support/scene.c)
