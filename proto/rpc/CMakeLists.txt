fleetprof_library(COLD USES base/flags proto LINKS PkgConfig::GRPC)
