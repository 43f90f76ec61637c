fleetprof_library(COLD USES agent/calls agent/device agent/outbox agent/tracer
                  schema/artifacts schema/program)
