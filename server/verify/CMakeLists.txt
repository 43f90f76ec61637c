find_package(prometheus-cpp CONFIG REQUIRED)
fleetprof_library(COLD USES server server/metrics analysis/verify LINKS prometheus-cpp::core)
