fleetprof_test(USES analysis/vela schema/formats)
