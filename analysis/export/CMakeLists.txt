fleetprof_library(COLD USES analysis analysis/calls analysis/names analysis/vela
  schema/etrecord schema/tensor)
