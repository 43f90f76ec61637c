pkg_check_modules(CURL REQUIRED IMPORTED_TARGET libcurl)
fleetprof_library(COLD USES agent/farm cli/common LINKS PkgConfig::CURL)
