fleetprof_library(COLD USES agent/outbox schema/formats)
