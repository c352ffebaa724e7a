jf_add_test(calibration_file)
jf_add_test(meter ../support/scene.c)
jf_add_test(series)
jf_add_test(study ../support/scene.c)
