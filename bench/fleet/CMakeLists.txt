fleetprof_program(fleetprof-fleet-store USES storage/sqlite bench/simulator)
set_target_properties(fleetprof-fleet-store PROPERTIES EXCLUDE_FROM_ALL ON)
add_dependencies(fleetprof_benches fleetprof-fleet-store)
