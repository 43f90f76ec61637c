fleetprof_program(fleetprof-agent COLD USES
  agent/farm
  agent/monitor
  agent/serial
  agent/watch
)
