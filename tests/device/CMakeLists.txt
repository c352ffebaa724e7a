add_library(device_stand_in MODULE stand_in.c)
target_include_directories(device_stand_in PRIVATE ../../include ../../src)
target_link_libraries(device_stand_in PRIVATE m)

jf_add_engine_test(placement)
add_dependencies(test_placement device_stand_in)
target_compile_definitions(test_placement PRIVATE STAND_IN="$<TARGET_FILE:device_stand_in>")
