# The browser tests need Chromium, and the packages that `npm ci` installs.
find_program(FLEETPROF_PYTHON python3 HINTS /usr/bin)
add_test(NAME tests/web/logic COMMAND node --test-reporter=tap logic_test.js
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
add_test(NAME tests/web/browser COMMAND node --test-reporter=tap browser.js
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(tests/web/browser PROPERTIES
                     TIMEOUT 900 ENVIRONMENT
                     "FLEETPROF_BIN=${PROJECT_BINARY_DIR}/bin;FLEETPROF_PYTHON=${FLEETPROF_PYTHON}")
