fleetprof_library(COLD USES analysis analysis/names analysis/vela
  schema/etrecord schema/tensor)
