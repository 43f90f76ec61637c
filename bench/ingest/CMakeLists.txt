fleetprof_bench(ingest COLD
  USES bench/simulator bench/support proto/rpc storage/sqlite
  LINKS PkgConfig::GRPC)
