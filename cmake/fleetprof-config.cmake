# find_package(fleetprof [COMPONENTS name...]) gives the targets fleetprof::NAME
# for tracer, executorch_tracer, agent_spool_only, agent and call_recorder.
#
# The last two need other libraries. Without those they are still defined, and
# linking one is an error that names fleetprof_NAME_needs; ask for the component
# to be told what they are.
include(${CMAKE_CURRENT_LIST_DIR}/fleetprof-targets.cmake)

set(fleetprof_tracer_FOUND TRUE)
set(fleetprof_executorch_tracer_FOUND TRUE)
if(NOT TARGET fleetprof::executorch_tracer)
  add_library(fleetprof::executorch_tracer INTERFACE IMPORTED)
  target_link_libraries(fleetprof::executorch_tracer
                        INTERFACE fleetprof::tracer executorch_core)
endif()

# Links fleetprof::NAME with threads and the given pkg-config modules.
function(_fleetprof_needs name)
  if(NOT TARGET fleetprof::${name})
    set(fleetprof_${name}_MISSING "it was not built; see FLEETPROF_PARTS" PARENT_SCOPE)
    return()
  endif()
  find_package(Threads QUIET)
  set(links Threads::Threads)
  set(found ${Threads_FOUND})
  if(ARGN)
    find_package(PkgConfig QUIET)
    # pkgconf 1.8 takes 15 s to walk every path through Abseil's modules.
    if(PKG_CONFIG_VERSION_STRING VERSION_GREATER_EQUAL 1)
      list(APPEND PKG_CONFIG_ARGN --maximum-traverse-depth=4)
    endif()
    if(PKG_CONFIG_FOUND)
      pkg_check_modules(fleetprof_${name}_needs QUIET IMPORTED_TARGET ${ARGN})
    endif()
    list(APPEND links PkgConfig::fleetprof_${name}_needs)
    set(found ${fleetprof_${name}_needs_FOUND})
  endif()
  list(TRANSFORM links REPLACE ".+" "$<LINK_ONLY:\\0>")
  set_property(TARGET fleetprof::${name}
               PROPERTY INTERFACE_LINK_LIBRARIES fleetprof::tracer ${links})
  list(JOIN ARGN " " modules)
  set(fleetprof_${name}_FOUND ${found} PARENT_SCOPE)
  set(fleetprof_${name}_MISSING "it needs threads and the pkg-config modules: ${modules}"
      PARENT_SCOPE)
endfunction()

set(_fleetprof_base absl_cord absl_flat_hash_map absl_statusor absl_str_format
    absl_synchronization absl_time libcrypto libzstd protobuf spdlog zlib)
_fleetprof_needs(agent_spool_only)
_fleetprof_needs(agent ${_fleetprof_base} grpc++)
_fleetprof_needs(call_recorder ${_fleetprof_base} libarchive yaml-0.1)

foreach(_fleetprof_name IN LISTS fleetprof_FIND_COMPONENTS)
  if(fleetprof_FIND_REQUIRED_${_fleetprof_name} AND NOT fleetprof_${_fleetprof_name}_FOUND)
    if(NOT DEFINED fleetprof_${_fleetprof_name}_MISSING)
      set(fleetprof_${_fleetprof_name}_MISSING "there is no such component")
    endif()
    set(fleetprof_FOUND FALSE)
    set(fleetprof_NOT_FOUND_MESSAGE
        "${_fleetprof_name}: ${fleetprof_${_fleetprof_name}_MISSING}")
  endif()
endforeach()
