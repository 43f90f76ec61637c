find_package(tomlplusplus REQUIRED)
fleetprof_library(COLD USES base/flags server/app LINKS tomlplusplus::tomlplusplus)
