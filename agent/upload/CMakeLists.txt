fleetprof_library(COLD USES agent/device agent/spool proto/rpc schema/etdump
  schema/skeleton)
target_compile_definitions(fleetprof_agent_upload PRIVATE
                           FLEETPROF_VERSION="${PROJECT_VERSION}")
