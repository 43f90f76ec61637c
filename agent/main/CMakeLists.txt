fleetprof_program(fleetprof-agent COLD USES
  agent/farm
  agent/watch
)
