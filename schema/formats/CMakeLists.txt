fleetprof_library(COLD USES schema/calls schema/chrome schema/console_log
  schema/etdump schema/npu)
