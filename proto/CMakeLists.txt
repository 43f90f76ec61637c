fleetprof_library(COLD USES base LINKS protobuf::libprotobuf)
