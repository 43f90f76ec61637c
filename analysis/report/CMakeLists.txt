find_package(Boost CONFIG REQUIRED)
fleetprof_library(USES analysis/measure analysis/names analysis/npu schema/tensor)
