find_package(prometheus-cpp CONFIG REQUIRED)
fleetprof_library(COLD USES storage LINKS prometheus-cpp::core)
