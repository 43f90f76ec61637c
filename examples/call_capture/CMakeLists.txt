fleetprof_program(call-capture-example COLD USES agent/calls)
