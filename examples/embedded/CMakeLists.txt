# Built with fleetprof, this gives `embedded`, which uploads, and
# `embedded_spool_only`. Built alone, as for another machine, it gives the latter:
#
#   cmake -S examples/embedded -B build-arm -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++
cmake_minimum_required(VERSION 3.16)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(embedded LANGUAGES CXX)
  add_subdirectory(../../agent/library/spool_only fleetprof)
endif()

set(CMAKE_CXX_STANDARD 17)
add_compile_options(-Wall -Wextra -Werror)

add_executable(embedded_spool_only app.cc)
target_link_libraries(embedded_spool_only PRIVATE fleetprof::agent_spool_only)

if(TARGET fleetprof::agent)
  add_executable(embedded app.cc)
  target_link_libraries(embedded PRIVATE fleetprof::agent)
endif()
