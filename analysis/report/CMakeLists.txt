find_package(Boost REQUIRED)
fleetprof_library(USES analysis/measure analysis/names analysis/npu schema/tensor)
