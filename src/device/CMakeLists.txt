target_sources(jouleflow_core PRIVATE
  backend.c constants.c draft.c draft_products.c draft_steps.c place.c stretch.c stretch_run.c)
