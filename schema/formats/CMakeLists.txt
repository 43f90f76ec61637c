# It uses the folder of each format in the table.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS table.inc)
file(STRINGS table.inc folders REGEX "^FLEETPROF_FORMAT")
list(TRANSFORM folders REPLACE "^FLEETPROF_FORMAT\\(([a-z_0-9]+),.*" "schema/\\1")
list(REMOVE_DUPLICATES folders)
fleetprof_library(COLD USES schema/artifacts schema/log schema/metrics
  ${folders})
