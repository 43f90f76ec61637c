fleetprof_library(COLD USES analysis/judge analysis/names analysis/policy
  analysis/tables proto/rpc schema/source)
