fleetprof_library(COLD USES analysis analysis/commits analysis/measure base/toml)
