target_sources(jouleflow_core PRIVATE
  export.c export_int8.c export_rewrite.c final.c judge.c mix.c profile.c race.c references.c
  samples.c setting.c tune.c tuner.c tuning.c tuning_table.c variant.c)
