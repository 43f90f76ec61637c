find_package(LibArchive REQUIRED)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
fleetprof_library(USES schema schema/tensor
                  LINKS LibArchive::LibArchive PkgConfig::YAML)
