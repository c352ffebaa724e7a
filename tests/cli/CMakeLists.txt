jf_add_engine_test(model_job ../../src/cli/model_inputs.c ../../src/cli/model_job.c ../../src/cli/cli.c)
