fleetprof_library(COLD USES agent/outbox base/toml schema/formats)
