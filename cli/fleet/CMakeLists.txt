fleetprof_library(COLD USES analysis/compare analysis/fleet analysis/ops
                  cli/common)
