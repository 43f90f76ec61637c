fleetprof_library(USES proto/rpc schema/etdump schema/skeleton)
