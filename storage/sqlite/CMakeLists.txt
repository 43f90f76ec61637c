find_package(SQLite3 REQUIRED)
fleetprof_library(USES storage/sql LINKS SQLite::SQLite3)
