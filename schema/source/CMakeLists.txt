fleetprof_library(COLD USES base/flags schema schema/artifacts schema/calls)
