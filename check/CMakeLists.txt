# The race checker. model/ is happens-before, hooks/ is what a program calls, and the rest joins
# the two.

# A sanitizer's runtime has the same hooks.
if(SUNDOG_SANITIZE OR NOT TARGET sundog_symbols)
  return()
endif()

include_directories(${PROJECT_SOURCE_DIR})

# Any compiler may link this into a C program, so whatever the build's flags, it must be machine
# code that needs nothing of the C++ library.
add_library(sundog_check_hooks STATIC hooks/loads_and_stores.cpp)
target_link_libraries(sundog_check_hooks PRIVATE sundog)
target_compile_options(sundog_check_hooks PRIVATE -O2 -fno-lto -U_GLIBCXX_ASSERTIONS)
set_target_properties(sundog_check_hooks PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${SUNDOG_HOME}/lib)
add_dependencies(sundog_home sundog_check_hooks)

# Every name of OpenSHMEM is in its table, so the checker takes that face's place altogether.
set(api ${PROJECT_SOURCE_DIR}/api)
set(tables hooks/nvshmem.cpp hooks/openshmem.cpp)
add_library(sundog_check SHARED
  model/archive.cpp model/happens_before.cpp model/numbering.cpp model/strand.cpp model/word.cpp
  accesses.cpp actor.cpp collectives.cpp counter_rechecks.cpp jobs.cpp in_flight_buffers.cpp modules.cpp one_sided.cpp
  regions.cpp report.cpp session.cpp sites.cpp opaque_sync.cpp words.cpp
  hooks/abi.cpp hooks/atomics.cpp hooks/cuda.cpp hooks/kernels.cpp hooks/memory.cpp
  hooks/messages.cpp hooks/next.cpp hooks/openmp.cpp hooks/openshmem_call.cpp hooks/threads.cpp
  ${tables}
  ${api}/shmem/active_sets.cpp ${api}/shmem/call.cpp ${api}/shmem/collectives.cpp
  ${api}/shmem/contexts.cpp ${api}/shmem/environment.cpp ${api}/shmem/job.cpp ${api}/shmem/lock.cpp)
# For a library that was compiled with --check, but linked without.
target_sources(sundog_check PRIVATE $<TARGET_OBJECTS:sundog_check_hooks>)
target_include_directories(sundog_check PRIVATE ${api}/nvshmem/include ${api}/shmem/include)
target_compile_definitions(sundog_check PRIVATE SUNDOG_NO_CUDA_HEADERS)
target_link_libraries(sundog_check PRIVATE sundog sundog_symbols ${CMAKE_DL_LIBS})
target_link_options(sundog_check PRIVATE LINKER:-z,nodelete)
sundog_publish_library(sundog_check)
# Thousands of functions that only pass their arguments on.
set_source_files_properties(${tables} PROPERTIES COMPILE_OPTIONS -O0)

configure_file(check.specs ${SUNDOG_HOME}/lib/check.specs COPYONLY)
