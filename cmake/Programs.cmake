# sundog_add_program(TARGET OUTPUT path SOURCES file... [SHARED] [LINK flag...])
#
# Builds .c, .cpp or .cu files as a user does, through `sundog cc`, into `path` under the build
# tree. SHARED makes a library in place of a program. With a .cu file among the sources and no CUDA
# toolkit it does nothing, so ask `if(TARGET ...)` before depending on such a program.
function(sundog_add_program target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "SHARED" "OUTPUT" "SOURCES;LINK")
  set(cc $<TARGET_FILE:sundog_command> cc)
  set(host_flags ${SUNDOG_WARNINGS})
  if(arg_SHARED)
    list(APPEND host_flags -fPIC)
    list(APPEND arg_LINK -shared)
  endif()

  if(arg_SOURCES MATCHES "\\.cu(;|$)")
    if(NOT SUNDOG_HAVE_CUDA)
      return()
    endif()
    list(APPEND cc --target gpu)
    list(TRANSFORM host_flags PREPEND -Xcompiler= OUTPUT_VARIABLE cuda_flags)
    list(PREPEND cuda_flags ${SUNDOG_GENCODE})
    if(SUNDOG_WERROR)
      list(APPEND cuda_flags -Werror=all-warnings)
    endif()
    set(link_flags ${cuda_flags})
  else()
    set(link_flags ${host_flags})
    # Never built: it puts the sources in compile_commands.json, for clang-tidy and editors.
    add_library(${target}_index OBJECT EXCLUDE_FROM_ALL ${arg_SOURCES})
    target_include_directories(${target}_index PRIVATE ${SUNDOG_HOME}/include)
    set_target_properties(${target}_index PROPERTIES C_STANDARD 11 CXX_STANDARD 17)
  endif()

  set(objects "")
  set(object_folder ${CMAKE_CURRENT_BINARY_DIR}/${target}.objects)
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source FILENAME name)
    set(object ${object_folder}/${name}.o)
    # The oldest standards that the installed headers support.
    set(flags -std=c++17 -O2 ${host_flags})
    if(source MATCHES "\\.c$")
      set(flags -std=gnu11 -O2 ${host_flags})
    elseif(source MATCHES "\\.cu$")
      set(flags -std=c++17 -O2 ${cuda_flags})
    endif()
    add_custom_command(OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d
      COMMAND ${CMAKE_COMMAND} -E make_directory ${object_folder}
      COMMAND ${cc} ${flags} -MD -MF ${object}.d -c ${source} -o ${object}
      COMMENT "sundog cc ${name}" VERBATIM)
    list(APPEND objects ${object})
  endforeach()

  set(output ${PROJECT_BINARY_DIR}/${arg_OUTPUT})
  cmake_path(GET output PARENT_PATH output_folder)
  add_custom_command(OUTPUT ${output} DEPENDS ${objects} sundog_command
    COMMAND ${CMAKE_COMMAND} -E make_directory ${output_folder}
    COMMAND ${cc} ${link_flags} ${objects} ${arg_LINK} -o ${output}
    COMMENT "sundog cc -o ${arg_OUTPUT}" VERBATIM)
  add_custom_target(${target} ALL DEPENDS ${output})
  add_dependencies(${target} sundog_home sundog_command)
endfunction()
