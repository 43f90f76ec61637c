# Needs ExecuTorch: installed, with -DCMAKE_PREFIX_PATH=its prefix, or already
# part of the project that includes this one.
if(NOT TARGET executorch_core)
  find_package(executorch CONFIG QUIET GLOBAL)
endif()
if(NOT TARGET executorch_core)
  return()
endif()

add_library(fleetprof_executorch_tracer INTERFACE)
add_library(fleetprof::executorch_tracer ALIAS fleetprof_executorch_tracer)
target_include_directories(fleetprof_executorch_tracer INTERFACE include)
target_link_libraries(fleetprof_executorch_tracer
                      INTERFACE fleetprof::tracer executorch_core)
