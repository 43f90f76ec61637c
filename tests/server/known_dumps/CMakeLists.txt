fleetprof_test(USES server/ingest)
