find_package(pugixml REQUIRED)
fleetprof_library(COLD USES schema LINKS pugixml::pugixml)
