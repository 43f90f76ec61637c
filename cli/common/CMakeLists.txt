fleetprof_library(COLD USES analysis/names analysis/policy proto/rpc schema/source)
