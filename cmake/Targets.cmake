# One target a folder. A target is named for its folder, so schema/etdump is
# fleetprof_schema_etdump, and is made of the .cc, .proto and .fbs files in it.
#
#   fleetprof_library([COLD] [USES folder...] [LINKS library...])
#   fleetprof_program(NAME [COLD] [USES ...] [LINKS ...])    build/bin/NAME
#   fleetprof_test([USES ...] [LINKS ...])                   GoogleTest
#   fleetprof_bench(NAME [USES ...] [LINKS ...])             build/bench/bin/NAME
#   fleetprof_fuzzer([USES ...] [LINKS ...])                 build/fuzzers/FOLDER
#
# USES names folders of this project and is checked against the layers below.
# COLD marks code that is on no hot path; it is optimized less, to build faster.

set(FLEETPROF_GENERATED ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${FLEETPROF_GENERATED})
add_custom_target(fleetprof_generated)
add_custom_target(fleetprof_benches)
add_custom_target(fleetprof_fuzzers)

# What each top folder may use besides itself.
set(FLEETPROF_BELOW_base "")
set(FLEETPROF_BELOW_proto base)
set(FLEETPROF_BELOW_schema proto ${FLEETPROF_BELOW_proto})
set(FLEETPROF_BELOW_agent schema ${FLEETPROF_BELOW_schema})
set(FLEETPROF_BELOW_analysis schema ${FLEETPROF_BELOW_schema})
set(FLEETPROF_BELOW_storage analysis ${FLEETPROF_BELOW_analysis})
set(FLEETPROF_BELOW_server storage ${FLEETPROF_BELOW_storage})
set(FLEETPROF_BELOW_cli server agent ${FLEETPROF_BELOW_server})

# Adds every folder at or below the given ones that has a CMakeLists.txt. A
# folder whose list calls project() is an outside project and is left alone.
function(fleetprof_add_folders)
  foreach(top IN LISTS ARGN)
    file(GLOB_RECURSE lists CONFIGURE_DEPENDS
         ${PROJECT_SOURCE_DIR}/${top}/CMakeLists.txt)
    foreach(list IN LISTS lists)
      file(STRINGS ${list} outside REGEX "^project\\(")
      if(NOT outside)
        cmake_path(GET list PARENT_PATH folder)
        add_subdirectory(${folder})
      endif()
    endforeach()
  endforeach()
endfunction()

# Sets `folder`, `target` and `sources` for the current folder.
macro(_fleetprof_describe_folder)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  string(REPLACE "/" "_" target "fleetprof_${folder}")
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
endmacro()

# With the delayed parsing that RapidJSON needs, Clang cannot read libstdc++'s
# uniform_int_distribution back from a precompiled header.
function(_fleetprof_skip_precompiled_for_random_integers)
  file(GLOB sources *.cc)
  foreach(source IN LISTS sources)
    file(STRINGS ${source} uses REGEX "::(shuffle|sample|uniform_int_distribution)[(<]")
    if(uses)
      set_source_files_properties(${source} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
    endif()
  endforeach()
endfunction()

function(_fleetprof_configure target folder)
  cmake_parse_arguments(PARSE_ARGV 2 arg "COLD" "" "USES;LINKS")
  string(REGEX MATCH "^[^/]+" layer ${folder})
  foreach(used IN LISTS arg_USES)
    string(REGEX MATCH "^[^/]+" used_layer ${used})
    if(DEFINED FLEETPROF_BELOW_${layer} AND NOT used_layer STREQUAL layer
       AND NOT used_layer IN_LIST FLEETPROF_BELOW_${layer})
      message(FATAL_ERROR "${folder} may not use ${used}")
    endif()
    string(REPLACE "/" "_" used "fleetprof_${used}")
    target_link_libraries(${target} PUBLIC ${used})
  endforeach()
  target_link_libraries(${target} PUBLIC ${arg_LINKS})
  target_include_directories(${target} PUBLIC
                             $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_include_directories(${target} SYSTEM PUBLIC
                             $<BUILD_INTERFACE:${FLEETPROF_GENERATED}>)
  # Designated initializers leave out the fields that keep their defaults.
  target_compile_options(${target} PRIVATE -Wall -Wextra
                         -Wno-missing-field-initializers
                         $<$<BOOL:${FLEETPROF_WERROR}>:-Werror>)
  # ExecuTorch brings another version of FlatBuffers' inline functions under
  # the same names. A namespace of our own keeps the linker from mixing them.
  target_compile_definitions(${target} PRIVATE flatbuffers=fleetprof_flatbuffers)
  # GCC 12 reports overlapping copies inside std::string that cannot happen.
  target_compile_options(${target} PRIVATE
                         $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
  # Later ones take a lookup by a temporary key for a reference to that key, and
  # a moved std::variant for a read of its other alternatives.
  set(cold -O1)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
    target_compile_options(${target} PRIVATE -Wno-dangling-reference -Wno-maybe-uninitialized)
    # Their -O2 sets these, without which the precompiled header is refused.
    if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
      list(APPEND cold -munroll-only-small-loops -mvzeroupper)
    endif()
  endif()
  set(precompiled fleetprof_precompiled_code)
  if(layer STREQUAL "tests")
    set(precompiled fleetprof_precompiled_tests)
    target_compile_options(${target} PRIVATE ${FLEETPROF_TEST_FLAGS})
  elseif(arg_COLD)
    target_compile_options(${target} PRIVATE "$<$<CONFIG:Release>:${cold}>")
  endif()
  if(TARGET ${precompiled})
    target_precompile_headers(${target} REUSE_FROM ${precompiled})
    target_compile_options(${target} PRIVATE -Wno-error=invalid-pch)
    if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
      _fleetprof_skip_precompiled_for_random_integers()
    endif()
  endif()
endfunction()

# Compiles .proto files, whose import paths start at `root`.
function(_fleetprof_protos out root)
  # Generated code is slow to compile, and its warnings are not ours to mend.
  set(options -w $<$<CONFIG:Release>:-O1>
              $<$<CONFIG:Sanitize>:-fno-sanitize=undefined>)
  set(made "")
  foreach(proto IN LISTS ARGN)
    file(RELATIVE_PATH stem ${root} ${proto})
    string(REGEX REPLACE "\\.proto$" "" stem ${FLEETPROF_GENERATED}/${stem})
    add_custom_command(
      OUTPUT ${stem}.pb.cc ${stem}.pb.h
      COMMAND protobuf::protoc -I ${root} --cpp_out ${FLEETPROF_GENERATED} ${proto}
      DEPENDS ${proto})
    set_source_files_properties(${stem}.pb.cc PROPERTIES
      COMPILE_OPTIONS "${options}" SKIP_UNITY_BUILD_INCLUSION ON)
    list(APPEND made ${stem}.pb.cc)
  endforeach()
  set(${out} ${made} PARENT_SCOPE)
endfunction()

# Turns folder/NAME.fbs into "folder/NAME_generated.h".
function(_fleetprof_flatbuffers out folder)
  set(made "")
  foreach(schema IN LISTS ARGN)
    cmake_path(GET schema STEM stem)
    set(header ${FLEETPROF_GENERATED}/${folder}/${stem}_generated.h)
    add_custom_command(
      OUTPUT ${header}
      COMMAND flatbuffers::flatc --cpp --scoped-enums
              -o ${FLEETPROF_GENERATED}/${folder} ${schema}
      DEPENDS ${schema})
    list(APPEND made ${header})
  endforeach()
  set(${out} ${made} PARENT_SCOPE)
endfunction()

function(fleetprof_library)
  _fleetprof_describe_folder()
  if(folder STREQUAL "proto")
    file(GLOB_RECURSE protos CONFIGURE_DEPENDS *.proto)
    _fleetprof_protos(messages ${CMAKE_CURRENT_SOURCE_DIR} ${protos})
  else()
    file(GLOB protos CONFIGURE_DEPENDS *.proto)
    _fleetprof_protos(messages ${PROJECT_SOURCE_DIR} ${protos})
  endif()
  file(GLOB schemas CONFIGURE_DEPENDS *.fbs)
  _fleetprof_flatbuffers(tables ${folder} ${schemas})

  add_library(${target} STATIC ${sources} ${messages})
  # Sources wait for generated headers, and not for other folders' objects.
  set_target_properties(${target} PROPERTIES OPTIMIZE_DEPENDENCIES ON)
  if(messages OR tables)
    add_custom_target(${target}_generated DEPENDS ${messages} ${tables})
    add_dependencies(${target} ${target}_generated)
    add_dependencies(fleetprof_generated ${target}_generated)
  endif()
  _fleetprof_configure(${target} ${folder} ${ARGN})
endfunction()

function(fleetprof_program name)
  _fleetprof_describe_folder()
  add_executable(${name} ${sources})
  set_target_properties(${name} PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  _fleetprof_configure(${name} ${folder} ${ARGN})
endfunction()

function(fleetprof_test)
  _fleetprof_describe_folder()
  add_executable(${target} ${sources})
  _fleetprof_configure(${target} ${folder} ${ARGN})
  target_link_libraries(${target} PUBLIC fleetprof_tests_support)
  add_test(NAME ${folder} COMMAND ${target} --gtest_brief=1
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${folder} PROPERTIES TIMEOUT 600)
endfunction()

function(fleetprof_bench name)
  _fleetprof_describe_folder()
  add_executable(${name} EXCLUDE_FROM_ALL ${sources})
  set_target_properties(${name} PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench/bin)
  _fleetprof_configure(${name} ${folder} ${ARGN})
  add_dependencies(fleetprof_benches ${name})
endfunction()

# A libFuzzer program, built only when FLEETPROF_FUZZ is on.
function(fleetprof_fuzzer)
  if(NOT FLEETPROF_FUZZ)
    return()
  endif()
  _fleetprof_describe_folder()
  cmake_path(GET folder FILENAME name)
  add_executable(${target} ${sources})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name}
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzzers)
  _fleetprof_configure(${target} ${folder} ${ARGN})
  target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fleetprof_fuzzers ${target})
endfunction()
