if(TARGET fleetprof_executorch_tracer AND TARGET extension_module_static)
  fleetprof_test(USES agent/calls agent/library/spool_only schema/formats
                      schema/program
    LINKS fleetprof::executorch_tracer executorch extension_module_static
          extension_data_loader portable_ops_lib $<TARGET_NAME_IF_EXISTS:etdump>)
endif()
