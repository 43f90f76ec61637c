# Writes OUTPUT, the source of WebAssets(), for the files in the folders PAGE
# and UPLOT.
set(type_.html "text/html; charset=utf-8")
set(type_.js "text/javascript; charset=utf-8")
set(type_.css "text/css; charset=utf-8")
set(type_.svg "image/svg+xml")
set(type_.txt "text/plain; charset=utf-8")

macro(embed_folder folder prefix)
  file(GLOB_RECURSE paths RELATIVE ${folder} ${folder}/*)
  foreach(path IN LISTS paths)
    cmake_path(GET path EXTENSION LAST_ONLY extension)
    if(DEFINED type_${extension})
      string(MAKE_C_IDENTIFIER "fleetprof_web${prefix}${path}" name)
      string(APPEND embeds "FLEETPROF_EMBED(${name}, \"${folder}/${path}\")\n")
      string(APPEND rows "      {\"${prefix}${path}\", \"${type_${extension}}\","
                         " {${name}_begin, ${name}_end}},\n")
    endif()
  endforeach()
endmacro()

embed_folder(${PAGE} /)
embed_folder(${UPLOT} /uplot/)
configure_file(${CMAKE_CURRENT_LIST_DIR}/assets.cc.in ${OUTPUT} @ONLY)
file(TOUCH ${OUTPUT})
