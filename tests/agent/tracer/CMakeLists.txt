fleetprof_test(USES agent/tracer schema/formats)
