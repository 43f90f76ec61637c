# Built only where ExecuTorch is installed: -DCMAKE_PREFIX_PATH=its prefix.
find_package(executorch CONFIG QUIET GLOBAL)
if(NOT TARGET executorch_core)
  return()
endif()

add_library(fleetprof_executorch_tracer INTERFACE)
add_library(fleetprof::executorch_tracer ALIAS fleetprof_executorch_tracer)
target_include_directories(fleetprof_executorch_tracer INTERFACE include)
target_link_libraries(fleetprof_executorch_tracer
                      INTERFACE fleetprof::tracer executorch_core)
