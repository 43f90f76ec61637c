fleetprof_library(USES analysis analysis/compare schema/formats)
