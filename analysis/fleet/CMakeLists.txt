fleetprof_library(USES analysis analysis/compare analysis/launches analysis/names
                       analysis/stats)
