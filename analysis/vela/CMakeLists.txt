fleetprof_library(COLD USES analysis schema/vela)
