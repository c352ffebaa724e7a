target_sources(jouleflow_core PRIVATE
  computer.c dealer.c follower.c identity.c inputs.c map.c message.c model.c node_meter.c npy_rows.c
  npy_strings.c ranges.c rows.c store.c text_graph.c words.c world.c)
