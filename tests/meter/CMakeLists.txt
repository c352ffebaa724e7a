jf_add_test(calibration_file)
jf_add_test(meter ../support/scene.c)
jf_add_test(series)
jf_add_test(study ../support/scene.c)
target_compile_definitions(test_calibration_file PRIVATE
  FORMAT_1_PATH="${CMAKE_CURRENT_SOURCE_DIR}/corpus/calibration/format-1.json")
jf_add_fuzzer(calibration ../support/mutate_text.c)
jf_add_test(size_limit ../support/long_job.c ../support/scene.c)
