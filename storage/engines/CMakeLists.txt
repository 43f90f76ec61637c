fleetprof_library(COLD USES storage/postgres storage/sqlite)
