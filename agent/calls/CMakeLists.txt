fleetprof_library(USES schema/calls)
target_include_directories(fleetprof_agent_calls PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/agent/include>)
