add_test(NAME tests/python COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run)
set_tests_properties(tests/python PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77
                     ENVIRONMENT FLEETPROF_BIN=${PROJECT_BINARY_DIR}/bin)
