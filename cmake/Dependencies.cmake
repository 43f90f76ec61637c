# Libraries that many folders use. A folder finds any other library itself.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(absl REQUIRED)
find_package(Protobuf REQUIRED)
find_package(FlatBuffers REQUIRED NAMES FlatBuffers Flatbuffers)
block(SCOPE_FOR VARIABLES)
  # pkgconf 1.8 takes 15 s to walk every path through Abseil's modules. Those of
  # gRPC are all within this depth.
  if(PKG_CONFIG_VERSION_STRING VERSION_GREATER_EQUAL 1)
    list(APPEND PKG_CONFIG_ARGN --maximum-traverse-depth=4)
  endif()
  pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET grpc++)
endblock()
