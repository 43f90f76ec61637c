pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)
fleetprof_library(USES schema schema/formats LINKS PkgConfig::RE2)
