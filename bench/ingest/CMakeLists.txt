fleetprof_bench(ingest COLD
  USES agent/push bench/simulator bench/support proto/rpc storage/sqlite
  LINKS PkgConfig::GRPC)
