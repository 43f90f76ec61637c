fleetprof_library(COLD USES analysis/names proto/rpc schema/source)
