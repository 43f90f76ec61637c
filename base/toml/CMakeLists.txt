find_package(tomlplusplus REQUIRED)
fleetprof_library(COLD USES base LINKS tomlplusplus::tomlplusplus)
