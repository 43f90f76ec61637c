fleetprof_library(COLD USES schema/metric_lines schema/results)
