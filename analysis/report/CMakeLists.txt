find_package(Boost REQUIRED)
fleetprof_library(USES analysis/names analysis/npu schema/tensor)
