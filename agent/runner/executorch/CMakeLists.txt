if(NOT TARGET fleetprof_executorch_tracer)
  return()
endif()

# Kernels and backends register themselves, and an operator only once.
set(libraries portable_ops_lib)
if(TARGET optimized_native_cpu_ops_lib)
  set(libraries optimized_native_cpu_ops_lib)
endif()
foreach(library quantized_ops_lib xnnpack_backend)
  if(TARGET ${library})
    list(APPEND libraries ${library})
  endif()
endforeach()
set(FLEETPROF_RUNNER_LIBRARIES ${libraries} CACHE STRING
    "ExecuTorch's kernel and backend libraries to link into fleetprof-runner")

fleetprof_program(fleetprof-runner COLD USES agent/runner
  LINKS fleetprof::executorch_tracer executorch ${FLEETPROF_RUNNER_LIBRARIES})
