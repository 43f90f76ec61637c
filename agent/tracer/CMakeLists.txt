# This folder is also a project of its own, with no dependencies, for firmware and FetchContent.
cmake_minimum_required(VERSION 3.16)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(fleetprof_tracer LANGUAGES CXX)
endif()

add_library(fleetprof_agent_tracer STATIC
  console.cc etdump_writer.cc flat_builder.cc raw_profile.cc tracer.cc values.cc)
add_library(fleetprof::tracer ALIAS fleetprof_agent_tracer)
target_include_directories(fleetprof_agent_tracer PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(fleetprof_agent_tracer PUBLIC cxx_std_17)
set_target_properties(fleetprof_agent_tracer PROPERTIES CXX_STANDARD 17 EXPORT_NAME tracer)
target_compile_options(fleetprof_agent_tracer PRIVATE
  "$<$<CXX_COMPILER_ID:GNU,Clang,AppleClang>:-fno-exceptions;-fno-rtti>")
if(FLEETPROF_WERROR)
  target_compile_options(fleetprof_agent_tracer PRIVATE -Wall -Wextra -Werror)
endif()
