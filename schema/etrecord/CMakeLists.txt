find_package(LibArchive REQUIRED)
fleetprof_library(COLD USES base LINKS LibArchive::LibArchive)
