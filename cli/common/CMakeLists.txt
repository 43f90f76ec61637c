fleetprof_library(COLD USES analysis/names analysis/policy analysis/tables
  proto/rpc schema/source)
