fleetprof_test(USES schema/artifacts schema/formats)
