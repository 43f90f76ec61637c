fleetprof_library(USES schema schema/event_recorder schema/vela)
