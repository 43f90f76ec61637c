find_package(prometheus-cpp CONFIG REQUIRED)
fleetprof_library(COLD USES analysis/npu server/metrics LINKS prometheus-cpp::core)
