# What `cmake --install` puts where. The components are server, agent, runner
# and development; docs/reference/install.md lists their files.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Builds all that is installed, and no tests.
add_custom_target(fleetprof_installed ALL)
set(FLEETPROF_COMPONENTS development)

function(_fleetprof_install_program program component)
  if(NOT TARGET ${program})
    return()
  endif()
  set(FLEETPROF_COMPONENTS ${FLEETPROF_COMPONENTS} ${component} PARENT_SCOPE)
  set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME ${component})
  add_dependencies(fleetprof_installed ${program})
  install(TARGETS ${program})

  set(shells bash zsh fish)
  set(paths bash-completion/completions/${program} zsh/vendor-completions/_${program}
            fish/vendor_completions.d/${program}.fish)
  foreach(shell path IN ZIP_LISTS shells paths)
    configure_file(deploy/completion/${shell}.in completion/${path} @ONLY)
    cmake_path(GET path PARENT_PATH folder)
    install(FILES ${PROJECT_BINARY_DIR}/completion/${path}
            DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder})
  endforeach()

  # systemd looks under lib, whatever the folder for libraries is called.
  set(service ${PROJECT_SOURCE_DIR}/deploy/systemd/${program})
  if(EXISTS ${service}.service)
    install(FILES ${service}.service DESTINATION lib/systemd/system)
    install(FILES ${service}.sysusers DESTINATION lib/sysusers.d RENAME ${program}.conf)
    install(FILES ${service}.tmpfiles DESTINATION lib/tmpfiles.d RENAME ${program}.conf)
  endif()
endfunction()

_fleetprof_install_program(fleetprof server)
_fleetprof_install_program(fleetprof-agent agent)
_fleetprof_install_program(fleetprof-runner runner)

set(data ${CMAKE_INSTALL_DATADIR}/fleetprof)
if(server IN_LIST FLEETPROF_COMPONENTS)
  install(FILES deploy/systemd/server.toml DESTINATION ${data} COMPONENT server)
  install(DIRECTORY deploy/ci deploy/prometheus deploy/grafana deploy/nginx examples/samples
          DESTINATION ${data} COMPONENT server PATTERN *_test.yml EXCLUDE)
  install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT server)
endif()
if(agent IN_LIST FLEETPROF_COMPONENTS)
  install(FILES deploy/systemd/agent.env DESTINATION ${data} COMPONENT agent)
endif()

# Sets `out` to `target` and every library of this project below it.
function(_fleetprof_closure out target)
  set(found "")
  set(pending ${target})
  while(pending)
    list(POP_FRONT pending next)
    if(next MATCHES "^fleetprof_" AND NOT next IN_LIST found)
      list(APPEND found ${next})
      get_target_property(used ${next} LINK_LIBRARIES)
      if(used)
        list(APPEND pending ${used})
      endif()
    endif()
  endwhile()
  set(${out} ${found} PARENT_SCOPE)
endfunction()

# Installs fleetprof::NAME as one archive, so that the folders that it is made
# of stay private. fleetprof-config.cmake adds other people's libraries.
function(_fleetprof_install_library name)
  if(NOT TARGET fleetprof::${name})
    return()
  endif()
  get_target_property(top fleetprof::${name} ALIASED_TARGET)
  _fleetprof_closure(objects ${top})
  list(REMOVE_ITEM objects fleetprof_agent_tracer)
  list(TRANSFORM objects REPLACE ".+" "$<TARGET_OBJECTS:\\0>")
  set(archive fleetprof_installed_${name})
  add_library(${archive} STATIC ${objects})
  set_target_properties(${archive} PROPERTIES
    EXPORT_NAME ${name} OUTPUT_NAME fleetprof_${name} LINKER_LANGUAGE CXX)
  target_link_libraries(${archive} INTERFACE fleetprof::tracer)
  add_dependencies(fleetprof_installed ${archive})
  install(TARGETS ${archive} EXPORT fleetprof COMPONENT development)
endfunction()

set_target_properties(fleetprof_agent_tracer PROPERTIES OUTPUT_NAME fleetprof_tracer)
add_dependencies(fleetprof_installed fleetprof_agent_tracer)
install(TARGETS fleetprof_agent_tracer EXPORT fleetprof COMPONENT development)
_fleetprof_install_library(agent_spool_only)
_fleetprof_install_library(agent)
_fleetprof_install_library(call_recorder)
install(DIRECTORY agent/include/ agent/tracer/include/ agent/executorch/include/
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} COMPONENT development)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/fleetprof)
write_basic_package_version_file(fleetprof-config-version.cmake
                                 COMPATIBILITY SameMajorVersion)
install(EXPORT fleetprof NAMESPACE fleetprof:: FILE fleetprof-targets.cmake
        DESTINATION ${package} COMPONENT development)
install(FILES cmake/fleetprof-config.cmake
              ${PROJECT_BINARY_DIR}/fleetprof-config-version.cmake
        DESTINATION ${package} COMPONENT development)
