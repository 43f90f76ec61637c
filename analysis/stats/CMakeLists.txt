find_package(Boost REQUIRED)
fleetprof_library(USES base LINKS Boost::headers)
