fleetprof_library(COLD USES server/admin server/attach server/builds server/calls
  server/compare server/export server/fleet server/npu server/policy server/runs
  server/tables server/transport server/verify storage/engines)
