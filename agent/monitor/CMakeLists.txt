pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET libelf)
fleetprof_library(COLD USES agent/outbox schema/npu LINKS PkgConfig::LIBELF)
