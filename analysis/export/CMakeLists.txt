fleetprof_library(COLD USES analysis analysis/calls analysis/names analysis/tables
  analysis/vela schema/etrecord schema/tensor)
