fleetprof_library(USES storage storage/blobs)
