fleetprof_library(USES schema/calls)
add_library(fleetprof::call_recorder ALIAS fleetprof_agent_calls)
target_include_directories(fleetprof_agent_calls PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/agent/include>)
