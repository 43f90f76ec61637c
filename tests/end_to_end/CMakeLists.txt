# One CTest entry for each file. The tests need Debian's Python packages.
find_program(FLEETPROF_PYTHON python3 HINTS /usr/bin)
file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  cmake_path(GET file STEM stem)
  string(REGEX REPLACE "^test_" "tests/end_to_end/" name ${stem})
  add_test(NAME ${name}
           COMMAND ${FLEETPROF_PYTHON} -m pytest ${file}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES
                       TIMEOUT 900 ENVIRONMENT FLEETPROF_BIN=${PROJECT_BINARY_DIR}/bin)
endforeach()
