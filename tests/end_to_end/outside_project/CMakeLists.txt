# A user's project. test_install.py copies it out of the checkout, beside the
# sources of the examples.
cmake_minimum_required(VERSION 3.25)
project(outside LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 17)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(fleetprof GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
  FetchContent_MakeAvailable(fleetprof)
else()
  find_package(fleetprof 0.1 REQUIRED COMPONENTS ${LIBRARIES})
endif()

foreach(library IN LISTS LIBRARIES)
  set(source embedded/app.cc)
  if(library STREQUAL "call_recorder")
    set(source call_capture/main.cc)
  elseif(library STREQUAL "tracer")
    set(source one_span.cc)
  endif()
  add_executable(with_${library} ${source})
  target_link_libraries(with_${library} PRIVATE fleetprof::${library})
endforeach()
