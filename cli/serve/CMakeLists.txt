fleetprof_library(COLD USES base/flags base/toml server/app)
