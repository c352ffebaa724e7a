jf_add_engine_test(plans)
