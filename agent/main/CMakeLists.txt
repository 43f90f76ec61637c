fleetprof_program(fleetprof-agent COLD USES
  agent/watch
)
