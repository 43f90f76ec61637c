fleetprof_library(USES analysis analysis/names analysis/stats analysis/verify schema/metrics schema/npu)
