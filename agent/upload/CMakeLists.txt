fleetprof_library(COLD USES agent/device agent/push agent/spool proto/rpc)
target_compile_definitions(fleetprof_agent_upload PRIVATE
                           FLEETPROF_VERSION="${PROJECT_VERSION}")
