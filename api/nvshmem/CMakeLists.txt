sundog_add_face(sundog_nvshmem nvshmem_host
  calls.cpp environment.cpp gpu_heap_guard.cpp job.cpp kernels.cpp memory.cpp setup.cpp
  shmem_launcher.cpp teams.cpp units.cpp)
set_target_properties(sundog_nvshmem PROPERTIES SOVERSION 3)

# The other names that programs link by. The device API is all in headers, so its archive is empty.
file(WRITE ${SUNDOG_HOME}/lib/libnvshmem_device.a "!<arch>\n")
file(CREATE_LINK libnvshmem_host.so.3 ${SUNDOG_HOME}/lib/libnvshmem.so SYMBOLIC)

# Thousands of functions that only pass their arguments on: more optimisation would just take time.
set_source_files_properties(calls.cpp PROPERTIES COMPILE_OPTIONS -O1)
