fleetprof_library(COLD USES schema/artifacts schema/source server/ingest)
