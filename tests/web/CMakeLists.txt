# They need Chromium, and the packages that `npm ci` installs.
add_test(NAME tests/web COMMAND node --test-reporter=tap tests/web/all.js
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(tests/web PROPERTIES
                     TIMEOUT 900 ENVIRONMENT FLEETPROF_BIN=${PROJECT_BINARY_DIR}/bin)
