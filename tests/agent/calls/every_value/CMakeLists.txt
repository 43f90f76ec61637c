fleetprof_program(record-every-value USES agent/calls)
