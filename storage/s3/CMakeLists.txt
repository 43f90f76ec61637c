pkg_check_modules(S3_LIBRARIES REQUIRED IMPORTED_TARGET libcurl pugixml)
fleetprof_library(COLD USES storage/blobs LINKS PkgConfig::S3_LIBRARIES)
