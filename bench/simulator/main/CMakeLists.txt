fleetprof_program(fleetprof-simulate COLD USES agent/push bench/simulator base/flags proto/rpc)
target_compile_definitions(fleetprof-simulate PRIVATE
                           FLEETPROF_SAMPLES="${PROJECT_SOURCE_DIR}/examples/samples")
