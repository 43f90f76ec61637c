fleetprof_library(COLD USES agent/calls agent/device agent/library agent/outbox
                  agent/tracer schema/artifacts schema/program)
