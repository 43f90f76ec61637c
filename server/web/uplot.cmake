# Gets the chart library, which Debian does not package. Wherever its files come
# from, they must have the hashes below. Keep package.json at the same version.
set(uplot_version 1.6.32)
set(uplot_files dist/uPlot.esm.js dist/uPlot.min.css LICENSE)
set(uplot_names uplot.js uplot.css license.txt)
set(uplot_hashes
    5dd9b3281aa64b461b42d9945f6adb2649d346502b12281a9ae0d46599a80eba
    df630c6a8d6f8eeaff264b50f73ce5b114f646ffd9a0bb74f049b0a00135fa04
    8f989229699b4fe2f1a0432d0e9edc338a8a911e250e2d1b01ecd770a5f5b1bd)

set(FLEETPROF_UPLOT "" CACHE STRING
    "A folder or URL that holds the unpacked release ${uplot_version} of uPlot")

# Sets `out` to a folder or URL with the release: FLEETPROF_UPLOT, else npm's
# copy if npm is installed (it knows the site's mirror), else the makers' tag.
function(_fleetprof_locate_uplot out)
  if(FLEETPROF_UPLOT)
    set(${out} ${FLEETPROF_UPLOT} PARENT_SCOPE)
    return()
  endif()
  set(scratch ${CMAKE_CURRENT_BINARY_DIR})
  execute_process(COMMAND npm pack --prefer-offline uplot@${uplot_version}
                  WORKING_DIRECTORY ${scratch} TIMEOUT 120
                  RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(status STREQUAL "0")
    file(ARCHIVE_EXTRACT INPUT ${scratch}/uplot-${uplot_version}.tgz
         DESTINATION ${scratch})
    set(${out} ${scratch}/package PARENT_SCOPE)
  else()
    set(${out} https://raw.githubusercontent.com/leeoniya/uPlot/${uplot_version}
        PARENT_SCOPE)
  endif()
endfunction()

# Puts `uplot_names` in `folder`, unless they are there already.
function(fleetprof_get_uplot folder)
  file(MAKE_DIRECTORY ${folder})
  set(release "")
  foreach(file name wanted IN ZIP_LISTS uplot_files uplot_names uplot_hashes)
    set(hash "")
    if(EXISTS ${folder}/${name})
      file(SHA256 ${folder}/${name} hash)
    endif()
    if(hash STREQUAL wanted)
      continue()
    endif()
    if(NOT release)
      _fleetprof_locate_uplot(release)
    endif()
    if(release MATCHES "^https?://")
      file(DOWNLOAD ${release}/${file} ${folder}/${name} TIMEOUT 120 STATUS why)
    else()
      file(COPY_FILE ${release}/${file} ${folder}/${name} RESULT why)
    endif()
    if(why MATCHES "^0")
      file(SHA256 ${folder}/${name} hash)
      set(why "its SHA-256 is ${hash}, not ${wanted}")
    endif()
    if(NOT hash STREQUAL wanted)
      message(FATAL_ERROR "Cannot use ${release}/${file}: ${why}. Unpack uPlot "
              "${uplot_version} and configure with -DFLEETPROF_UPLOT=/its/folder.")
    endif()
  endforeach()
endfunction()
