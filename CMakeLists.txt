cmake_minimum_required(VERSION 3.25)
project(fleetprof VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Profiles ML inference across device farms")

option(FLEETPROF_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(FLEETPROF_WERROR "Treat warnings as errors" ${PROJECT_IS_TOP_LEVEL})
option(FLEETPROF_FUZZ "Build the fuzzers; needs Clang" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Precompiled.cmake)
include(cmake/Targets.cmake)

fleetprof_add_folders(base proto schema analysis storage server agent cli)
if(FLEETPROF_TESTS)
  enable_testing()
  fleetprof_add_folders(tests bench examples)
endif()
