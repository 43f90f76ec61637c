fleetprof_library()
