fleetprof_program(fleetprof COLD
  USES cli/admin cli/attach cli/bisect cli/builds cli/calls cli/compare
       cli/doctor cli/experiment cli/export cli/fleet cli/runs cli/serve
       cli/verify)
