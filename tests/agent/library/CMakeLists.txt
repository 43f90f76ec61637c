fleetprof_test(USES agent/library/spool_only proto)
