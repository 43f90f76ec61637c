find_package(SQLite3 REQUIRED)
fleetprof_library(USES storage LINKS SQLite::SQLite3)
