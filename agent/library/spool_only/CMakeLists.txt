# This folder is also a project of its own, which needs only a C++20 compiler
# and POSIX, for cross builds and FetchContent.
cmake_minimum_required(VERSION 3.16)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(fleetprof_agent_spool_only LANGUAGES CXX)
endif()

set(library fleetprof_agent_library_spool_only)
if(TARGET fleetprof_agent_library)
  fleetprof_library(COLD USES agent/library)
else()
  get_filename_component(root ../../.. ABSOLUTE)
  find_package(Threads REQUIRED)
  if(NOT TARGET fleetprof::tracer)
    add_subdirectory(${root}/agent/tracer tracer)
  endif()
  file(GLOB sources CONFIGURE_DEPENDS *.cc ${root}/agent/library/*.cc
       ${root}/agent/device/*.cc ${root}/agent/spool/*.cc)
  add_library(${library} STATIC ${sources})
  target_compile_features(${library} PRIVATE cxx_std_20)
  target_include_directories(${library} PUBLIC ${root}/agent/include PRIVATE ${root})
  target_link_libraries(${library} PUBLIC fleetprof::tracer Threads::Threads)
  set_target_properties(${library} fleetprof_agent_tracer PROPERTIES
                        POSITION_INDEPENDENT_CODE ON)
endif()
add_library(fleetprof::agent_spool_only ALIAS ${library})
set_target_properties(${library} PROPERTIES EXPORT_NAME agent_spool_only)
