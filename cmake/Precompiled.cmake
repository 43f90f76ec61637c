# Precompiled headers: fleetprof_precompiled_code for the product, and
# fleetprof_precompiled_tests, unoptimized and with GoogleTest, for the tests.

# The tests and their header must agree on these. GoogleTest's package defines
# the macro for whatever links it.
set(FLEETPROF_TEST_FLAGS -O0 -DGTEST_HAS_PTHREAD=1)

if(NOT PROJECT_IS_TOP_LEVEL OR CMAKE_CROSSCOMPILING)
  return()
endif()

function(_fleetprof_precompile kind)
  set(target fleetprof_precompiled_${kind})
  file(CONFIGURE OUTPUT empty.cc CONTENT "")
  add_library(${target} OBJECT ${PROJECT_BINARY_DIR}/empty.cc)
  # The headers go by their own names, so that ccache can share the result
  # between checkouts.
  file(STRINGS ${PROJECT_SOURCE_DIR}/cmake/precompiled.h headers REGEX "^#include")
  list(TRANSFORM headers REPLACE "^#include .(.*).$" "<\\1>")
  target_precompile_headers(${target} PRIVATE ${headers} ${ARGN})
  target_link_libraries(${target} PRIVATE absl::base protobuf::libprotobuf)
endfunction()

# A precompiled header is valid only under the flags that it was made with.
add_compile_options(-pthread)
_fleetprof_precompile(code)
if(FLEETPROF_TESTS)
  _fleetprof_precompile(tests <gmock/gmock.h> <gtest/gtest.h>)
  target_compile_options(fleetprof_precompiled_tests PRIVATE ${FLEETPROF_TEST_FLAGS})
endif()
