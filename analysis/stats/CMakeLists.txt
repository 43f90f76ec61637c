find_package(Boost CONFIG REQUIRED)
fleetprof_library(USES base LINKS Boost::headers)
