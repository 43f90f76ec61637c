fleetprof_library(USES schema/vela)
