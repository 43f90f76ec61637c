fleetprof_library(COLD USES analysis/history analysis/ops
                  cli/common)
