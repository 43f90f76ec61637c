# Libraries that many folders use. A folder finds any other library itself.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(absl REQUIRED)
find_package(Protobuf REQUIRED)
find_package(FlatBuffers REQUIRED NAMES FlatBuffers Flatbuffers)
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET grpc++)
