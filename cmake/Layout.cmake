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

# Everything that is installed, which `make` builds. Its property FILES lists what that leaves in
# bin/ and in the home. A file that a custom command writes there must be listed by hand.
add_custom_target(sundog_all ALL)
set_property(TARGET sundog_all PROPERTY FILES ${SUNDOG_HOME}/lib/libsundog_cpu_kernels.so)

# Adds the targets that exist so far in the subdirectories of `directory` to sundog_all, so that a
# new one cannot be forgotten.
function(sundog_collect_targets directory)
  get_directory_property(subdirectories DIRECTORY ${directory} SUBDIRECTORIES)
  foreach(subdirectory IN LISTS subdirectories)
    get_directory_property(targets DIRECTORY ${subdirectory} BUILDSYSTEM_TARGETS)
    foreach(target IN LISTS targets)
      add_dependencies(sundog_all ${target})
      get_target_property(type ${target} TYPE)
      get_target_property(archive_folder ${target} ARCHIVE_OUTPUT_DIRECTORY)
      cmake_path(IS_PREFIX SUNDOG_HOME "${archive_folder}" is_archive_in_home)
      if(type MATCHES "EXECUTABLE|SHARED|MODULE" OR is_archive_in_home)
        set_property(TARGET sundog_all APPEND PROPERTY FILES $<TARGET_FILE:${target}>)
      endif()
    endforeach()
    sundog_collect_targets(${subdirectory})
  endforeach()
endfunction()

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
  set_property(TARGET sundog_all APPEND PROPERTY FILES ${copies})
endfunction()

# Puts a shared library in the home. It exports only what exports.map, beside its sources, lists.
function(sundog_publish_library target)
  set(map ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  target_link_options(${target} PRIVATE "LINKER:--version-script=${map}")
  set_target_properties(${target} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${SUNDOG_HOME}/lib INSTALL_RPATH "$ORIGIN" LINK_DEPENDS ${map})
  add_dependencies(sundog_home ${target})
endfunction()
