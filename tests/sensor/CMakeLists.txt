jf_add_test(hwmon)
jf_add_test(perf)
jf_add_test(process)
jf_add_test(rapl)

# The test is linked to a stand-in that has the real library's name, so the driver's dlopen finds it.
function(jf_add_vendor_test name library version)
  add_library(${name}_stand_in SHARED ${name}_stand_in.c)
  target_include_directories(${name}_stand_in PRIVATE
    "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")
  set_target_properties(${name}_stand_in PROPERTIES
    OUTPUT_NAME ${library} SOVERSION ${version} C_VISIBILITY_PRESET default)
  jf_add_test(${name})
  target_link_libraries(test_${name} PRIVATE ${name}_stand_in)
endfunction()

jf_add_vendor_test(amd_smi amd_smi 26)
jf_add_vendor_test(nvml nvidia-ml 1)
