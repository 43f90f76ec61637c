pkg_check_modules(LIBPQ REQUIRED IMPORTED_TARGET libpq)
fleetprof_library(USES storage/s3 storage/sqlite LINKS PkgConfig::LIBPQ)
