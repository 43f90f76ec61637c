fleetprof_library(USES analysis analysis/launches analysis/names)
