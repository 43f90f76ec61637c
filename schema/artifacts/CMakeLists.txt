fleetprof_library(COLD USES schema schema/etdump schema/etrecord schema/program
  schema/tensor)
