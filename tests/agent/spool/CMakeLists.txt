fleetprof_test(USES agent/spool agent/watch tests/agent/disk)
