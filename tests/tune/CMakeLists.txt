jf_add_engine_test(tuned_plan)
jf_add_test(against ../../src/cli/against.c ../../src/cli/python_environment.c)
jf_add_engine_test(tune)
