if(FLEETPROF_FUZZ)
  fleetprof_library(USES analysis/export analysis/report analysis/verify storage)
endif()
