find_package(OpenSSL REQUIRED)
find_library(GRPC_REFLECTION grpc++_reflection REQUIRED)
pkg_check_modules(HTTPLIB REQUIRED IMPORTED_TARGET cpp-httplib)
fleetprof_library(COLD USES schema/source server/files server/ingest server/web
  LINKS ${GRPC_REFLECTION} PkgConfig::GRPC PkgConfig::HTTPLIB OpenSSL::SSL)
