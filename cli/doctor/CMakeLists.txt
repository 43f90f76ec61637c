pkg_check_modules(DOCTOR_CURL REQUIRED IMPORTED_TARGET libcurl)
fleetprof_library(COLD USES agent/farm cli/common LINKS PkgConfig::DOCTOR_CURL)
