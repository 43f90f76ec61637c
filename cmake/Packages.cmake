# `cpack`, run in the build folder, leaves a Debian package for each component
# of Install.cmake in packages/.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_CONTACT "fleetprof maintainers" CACHE STRING
    "The Maintainer field of the packages")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_COMPONENTS_ALL ${FLEETPROF_COMPONENTS})
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

macro(_fleetprof_package component name description)
  string(TOUPPER ${component} upper)
  set(CPACK_DEBIAN_${upper}_PACKAGE_NAME ${name})
  set(CPACK_DEBIAN_${upper}_DESCRIPTION ${description})
  if(${component} IN_LIST FLEETPROF_COMPONENTS)
    install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/${name}
            RENAME copyright COMPONENT ${component})
  endif()
endmacro()

# Gives a package the scripts that set up and take down its service, which reads
# /etc/fleetprof/SETTINGS.
function(_fleetprof_service upper service settings)
  set(scripts "")
  foreach(script postinst prerm postrm)
    configure_file(deploy/debian/${script}.in debian/${service}/${script} @ONLY)
    list(APPEND scripts ${PROJECT_BINARY_DIR}/debian/${service}/${script})
  endforeach()
  set(CPACK_DEBIAN_${upper}_PACKAGE_CONTROL_EXTRA ${scripts} PARENT_SCOPE)
  set(CPACK_DEBIAN_${upper}_PACKAGE_DEPENDS
      "systemd-standalone-sysusers | systemd-sysusers, systemd-standalone-tmpfiles | systemd-tmpfiles"
      PARENT_SCOPE)
endfunction()

_fleetprof_package(server fleetprof-server "The server, its web page and the fleetprof command.")
_fleetprof_package(agent fleetprof-agent "Collects profiles on a device or a farm host.")
_fleetprof_package(runner fleetprof-runner "Runs, checks and profiles ExecuTorch programs.")
_fleetprof_package(development libfleetprof-dev "The tracer and the agent library, for apps.")
_fleetprof_service(SERVER fleetprof server.toml)
_fleetprof_service(AGENT fleetprof-agent agent.env)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_SECTION libdevel)
# The tracer and the spool-only library need none of these.
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_RECOMMENDS
    "libabsl-dev, libarchive-dev, libgrpc++-dev, libprotobuf-dev, libspdlog-dev, libssl-dev, libyaml-dev, libzstd-dev, pkg-config, zlib1g-dev")

include(CPack)
