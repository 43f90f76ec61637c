fleetprof_library(USES agent/device agent/spool agent/tracer LINKS Threads::Threads)
target_include_directories(fleetprof_agent_library PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/../include> $<INSTALL_INTERFACE:include>)
