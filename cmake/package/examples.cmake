# The examples as a project that uses Sundog.
#
#   cmake -B build && cmake --build build --target run
cmake_minimum_required(VERSION 3.18)
project(SundogExamples C)

if(NOT TARGET Sundog::command)  # FetchContent may have brought it
  find_package(Sundog REQUIRED HINTS ${CMAKE_CURRENT_LIST_DIR}/../../..)
endif()

foreach(name hello ring_halo team_tree jacobi)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE Sundog::nvshmem m)
endforeach()

# `sundog cc` builds CUDA code for the GPU, or for the CPU where there is none.
foreach(name heat ring_halo jacobi)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cu)
  add_custom_command(OUTPUT ${name}_cuda DEPENDS ${source}
                     COMMAND Sundog::command cc -O2 ${source} -o ${name}_cuda VERBATIM)
  add_custom_target(build_${name}_cuda ALL DEPENDS ${name}_cuda)
endforeach()

add_custom_target(run COMMAND Sundog::command run -n 4 $<TARGET_FILE:ring_halo> VERBATIM)
