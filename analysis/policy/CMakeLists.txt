fleetprof_library(COLD USES analysis analysis/measure base/toml)
