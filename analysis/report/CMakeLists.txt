find_package(Boost REQUIRED)
fleetprof_library(USES analysis analysis/measure/names analysis/npu schema/tensor)
