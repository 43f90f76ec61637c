find_package(GTest REQUIRED GLOBAL)
fleetprof_library(USES base LINKS GTest::gmock GTest::gtest_main)
