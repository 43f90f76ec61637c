fleetprof_library(USES analysis/judge analysis/measure analysis/names)
