find_package(spdlog REQUIRED)
pkg_check_modules(BASE_LIBRARIES REQUIRED IMPORTED_TARGET libcrypto libzstd zlib)
fleetprof_library(COLD LINKS
  absl::btree absl::cleanup absl::cord absl::flat_hash_map absl::flat_hash_set
  absl::node_hash_map absl::span absl::statusor absl::str_format absl::strings
  absl::synchronization absl::time PkgConfig::BASE_LIBRARIES spdlog::spdlog
  Threads::Threads)
