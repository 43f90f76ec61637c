find_package(CLI11 REQUIRED)
fleetprof_library(COLD USES base LINKS CLI11::CLI11)
target_compile_definitions(fleetprof_base_flags PRIVATE
                           FLEETPROF_VERSION="${PROJECT_VERSION}")
