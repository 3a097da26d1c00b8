# sundog_add_program(TARGET OUTPUT path SOURCES file... [SHARED] [ALSO_CPU|ONLY_CPU] [LINK flag...]
#                    [FLAGS flag...])
#
# Builds .c, .cpp or .cu files as a user does, through `sundog cc`, into `path` under the build
# tree. SHARED makes a library in place of a program. With a .cu file among the sources and no CUDA
# toolkit there is no such program, so ask `if(TARGET ...)` before depending on it.
#
# ALSO_CPU adds TARGET_cpu, which builds the same sources for the CPU target into cpu/`path`.
# ONLY_CPU builds TARGET itself for the CPU target.
function(sundog_add_program target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "SHARED;ALSO_CPU;ONLY_CPU" "OUTPUT" "SOURCES;LINK;FLAGS")
  set(host_flags ${SUNDOG_WARNINGS})
  if(arg_SHARED)
    list(APPEND host_flags -fPIC)
    list(APPEND arg_LINK -shared)
  endif()

  if(arg_ALSO_CPU)
    sundog_build_program(${target}_cpu cpu/${arg_OUTPUT} cpu)
    add_dependencies(${target}_cpu sundog_cpu_kernels)
  endif()
  if(arg_ONLY_CPU)
    sundog_build_program(${target} ${arg_OUTPUT} cpu)
  elseif(SUNDOG_HAVE_CUDA)
    sundog_build_program(${target} ${arg_OUTPUT} gpu)
  elseif(NOT arg_SOURCES MATCHES "\\.cu(;|$)")
    sundog_build_program(${target} ${arg_OUTPUT} cpu)
  endif()

  if(NOT arg_ONLY_CPU AND NOT arg_SOURCES MATCHES "\\.cu(;|$)")
    # Never built: it puts the sources in compile_commands.json, for clang-tidy and editors.
    add_library(${target}_index OBJECT EXCLUDE_FROM_ALL ${arg_SOURCES})
    target_include_directories(${target}_index PRIVATE ${SUNDOG_HOME}/include)
    target_compile_options(${target}_index PRIVATE ${arg_FLAGS})
    set_target_properties(${target}_index PROPERTIES C_STANDARD 11 CXX_STANDARD 17)
  endif()
endfunction()

# The defaults, which a folder may change for its programs.
set(SUNDOG_PROGRAM_OPTIMISATION -O2)
set(SUNDOG_PROGRAM_GPU_FLAGS "")

# In a unity build, replaces the .cpp files of the list `sources` by a `file` that includes them.
function(sundog_unite_sources sources file)
  set(parts ${${sources}})
  list(FILTER parts INCLUDE REGEX "\\.cpp$")
  list(LENGTH parts count)
  if(NOT SUNDOG_UNITY OR count LESS 2)
    return()
  endif()
  list(REMOVE_ITEM ${sources} ${parts})
  set(text "")
  foreach(part IN LISTS parts)
    cmake_path(ABSOLUTE_PATH part NORMALIZE)
    string(APPEND text "#include \"${part}\"\n")
  endforeach()
  file(CONFIGURE OUTPUT ${file} CONTENT "${text}" @ONLY)
  set(${sources} ${${sources}} ${file} PARENT_SCOPE)
endfunction()

# One build of sundog_add_program's sources, for the `processor` gpu or cpu.
function(sundog_build_program target path processor)
  set(cc $<TARGET_FILE:sundog_command> cc --target ${processor})
  list(TRANSFORM host_flags PREPEND -Xcompiler= OUTPUT_VARIABLE cuda_flags)
  if(SUNDOG_WERROR)
    list(APPEND cuda_flags -Werror=all-warnings)
  endif()
  set(optimisation ${SUNDOG_PROGRAM_OPTIMISATION})
  set(translator "")
  set(link_flags ${host_flags})
  if(arg_SOURCES MATCHES "\\.cu(;|$)")
    if(processor STREQUAL "gpu")
      list(PREPEND cuda_flags ${SUNDOG_GENCODE} ${SUNDOG_PROGRAM_GPU_FLAGS})
    else()
      set(optimisation -Og) # these programs take longer to compile than to run
      set(translator sundog_translator)
    endif()
    set(link_flags ${cuda_flags})
  endif()

  set(objects "")
  set(object_folder ${CMAKE_CURRENT_BINARY_DIR}/${target}.objects)
  sundog_unite_sources(arg_SOURCES ${object_folder}/unity.cpp)
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source FILENAME name)
    set(object ${object_folder}/${name}.o)
    set(inputs ${source})
    # The oldest standards that the installed headers support.
    set(flags -std=c++17 ${optimisation} ${host_flags})
    if(source MATCHES "\\.c$")
      set(flags -std=gnu11 ${optimisation} ${host_flags})
    elseif(source MATCHES "\\.cu$")
      set(flags -std=c++17 ${optimisation} ${cuda_flags})
      list(APPEND inputs ${translator})
    endif()
    add_custom_command(OUTPUT ${object} DEPENDS ${inputs} DEPFILE ${object}.d
      COMMAND ${CMAKE_COMMAND} -E make_directory ${object_folder}
      COMMAND ${cc} ${flags} ${arg_FLAGS} -MD -MF ${object}.d -c ${source} -o ${object}
      COMMENT "sundog cc --target ${processor} ${name}" VERBATIM)
    list(APPEND objects ${object})
  endforeach()

  set(output ${PROJECT_BINARY_DIR}/${path})
  cmake_path(GET output PARENT_PATH output_folder)
  add_custom_command(OUTPUT ${output} DEPENDS ${objects} sundog_command
    COMMAND ${CMAKE_COMMAND} -E make_directory ${output_folder}
    COMMAND ${cc} ${link_flags} ${objects} ${arg_LINK} -o ${output}
    COMMENT "sundog cc -o ${path}" VERBATIM)
  add_custom_target(${target} ALL DEPENDS ${output})
  add_dependencies(${target} sundog_home sundog_command)
endfunction()
