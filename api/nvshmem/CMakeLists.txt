sundog_add_face(sundog_nvshmem nvshmem_host
  abi.cpp calls.cpp environment.cpp gpu_heap_guard.cpp halo.cpp job.cpp kernels.cpp memory.cpp
  setup.cpp shmem_launcher.cpp teams.cpp units.cpp)
set_target_properties(sundog_nvshmem PROPERTIES SOVERSION 3)

# The other names that programs link by. The device API is all in headers, so its archive is empty.
file(CONFIGURE OUTPUT empty.c CONTENT "")
add_library(sundog_nvshmem_device STATIC ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
set_target_properties(sundog_nvshmem_device PROPERTIES
  OUTPUT_NAME nvshmem_device ARCHIVE_OUTPUT_DIRECTORY ${SUNDOG_HOME}/lib)
add_dependencies(sundog_home sundog_nvshmem_device)
file(MAKE_DIRECTORY ${SUNDOG_HOME}/lib)
file(CREATE_LINK libnvshmem_host.so.3 ${SUNDOG_HOME}/lib/libnvshmem.so SYMBOLIC)
# A linker takes a script in place of an archive.
file(CONFIGURE OUTPUT ${SUNDOG_HOME}/lib/libnvshmem.a CONTENT "INPUT(libnvshmem_host.so)\n")

# Thousands of functions that only pass their arguments on: more optimisation would just take time.
if(SUNDOG_SANITIZE)
  set_source_files_properties(calls.cpp PROPERTIES COMPILE_OPTIONS -O0)
else()
  set_source_files_properties(calls.cpp PROPERTIES COMPILE_OPTIONS -O1)
endif()
