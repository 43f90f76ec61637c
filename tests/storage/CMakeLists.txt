find_package(SQLite3 REQUIRED)
fleetprof_test(USES server/admin storage/engines LINKS SQLite::SQLite3)
