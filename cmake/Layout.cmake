# The build tree has the shape of an installed one:
#
#   bin/sundog                    the only thing meant for the PATH
#   lib/sundog/{include,lib,bin}  the home: headers, libraries and commands with vendors' names
#   lib/sundog/cpu                the CPU target's stand-in for a CUDA toolkit
#
# Keeping the home out of the usual search paths means that it never shadows a vendor's library.

set(SUNDOG_HOME_SUFFIX lib/sundog)
set(SUNDOG_HOME ${PROJECT_BINARY_DIR}/${SUNDOG_HOME_SUFFIX})
set(SUNDOG_CPU_HOME ${SUNDOG_HOME}/cpu)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# Everything that `sundog cc` needs in order to build a program.
add_custom_target(sundog_home ALL)
add_custom_target(sundog_home_headers)
add_dependencies(sundog_home sundog_home_headers)

# Copies the headers under `directory` into the home, or the home given last, keeping their
# relative paths.
function(sundog_publish_headers name directory)
  set(home ${SUNDOG_HOME} ${ARGN})
  list(GET home -1 home)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${directory} ${directory}/*)
  set(copies "")
  foreach(header IN LISTS headers)
    set(copy ${home}/include/${header})
    add_custom_command(OUTPUT ${copy} DEPENDS ${directory}/${header} COMMENT ""
                       COMMAND ${CMAKE_COMMAND} -E copy ${directory}/${header} ${copy} VERBATIM)
    list(APPEND copies ${copy})
  endforeach()
  add_custom_target(${name}_headers DEPENDS ${copies})
  add_dependencies(sundog_home_headers ${name}_headers)
endfunction()

# Puts a shared library in the home. It exports only what exports.map, beside its sources, lists.
function(sundog_publish_library target)
  set(map ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  target_link_options(${target} PRIVATE "LINKER:--version-script=${map}")
  set_target_properties(${target} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${SUNDOG_HOME}/lib INSTALL_RPATH "$ORIGIN" LINK_DEPENDS ${map})
  add_dependencies(sundog_home ${target})
endfunction()
