# A face: a thin shared library over libsundog, and the headers in the include/ beside its sources.
function(sundog_add_face target name)
  add_library(${target} SHARED ${ARGN})
  target_include_directories(${target} PUBLIC include PRIVATE ..)
  target_link_libraries(${target} PRIVATE sundog)
  target_compile_definitions(${target} PRIVATE SUNDOG_NO_CUDA_HEADERS)
  target_compile_options(${target} PRIVATE -fno-plt)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name})
  sundog_publish_library(${target})
  sundog_publish_headers(${target} ${CMAKE_CURRENT_SOURCE_DIR}/include)
endfunction()

add_subdirectory(nvshmem)
add_subdirectory(shmem)
