fleetprof_library(COLD USES base/flags base/toml cli/common server/app)
