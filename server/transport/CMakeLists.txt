find_package(OpenSSL REQUIRED)
find_package(Boost CONFIG REQUIRED)
fleetprof_library(COLD USES proto/rpc schema/source server/files server/ingest
  server/web LINKS Boost::headers PkgConfig::GRPC OpenSSL::SSL)
