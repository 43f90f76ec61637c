fleetprof_bench(tracer_bench USES agent/tracer bench/support)

# ExecuTorch does not install ETDumpGen's headers; docs/reference/executorch.md says how to.
if(TARGET fleetprof_executorch_tracer AND TARGET etdump)
  target_link_libraries(tracer_bench PRIVATE fleetprof::executorch_tracer etdump)
  target_compile_definitions(tracer_bench PRIVATE FLEETPROF_HAVE_EXECUTORCH)
endif()
