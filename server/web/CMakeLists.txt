include(uplot.cmake)
set(uplot ${CMAKE_CURRENT_BINARY_DIR}/uplot)
fleetprof_get_uplot(${uplot})

file(GLOB_RECURSE page CONFIGURE_DEPENDS page/*)
set(assets ${FLEETPROF_GENERATED}/server/web/assets.cc)
add_custom_command(
  OUTPUT ${assets}
  COMMAND ${CMAKE_COMMAND} -DPAGE=${CMAKE_CURRENT_SOURCE_DIR}/page
          -DUPLOT=${uplot} -DOUTPUT=${assets}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS ${page} assets.cc.in embed.cmake uplot.cmake
  VERBATIM)

# Neither a compiler cache nor link-time optimization sees through .incbin.
add_library(fleetprof_server_web STATIC ${assets})
set_target_properties(fleetprof_server_web PROPERTIES
                      CXX_COMPILER_LAUNCHER "" INTERPROCEDURAL_OPTIMIZATION OFF)
target_include_directories(fleetprof_server_web PUBLIC ${PROJECT_SOURCE_DIR})
