add_subdirectory(base)
add_subdirectory(boot)
add_subdirectory(cpu_cuda)
add_subdirectory(cuda)
add_subdirectory(ucx)
add_subdirectory(topo)

add_library(sundog SHARED
  core/across.cpp core/allocator.cpp core/census.cpp core/describe.cpp core/extents.cpp
  core/far_messages.cpp core/health.cpp core/heap.cpp core/liaison.cpp core/message_queues.cpp
  core/scratch_shelf.cpp core/sentry.cpp core/span.cpp core/standstill.cpp core/team.cpp
  core/waits.cpp core/world.cpp
  host/executable.cpp host/globals.cpp host/host_memory.cpp host/limits.cpp host/reduce.cpp
  host/stopped_threads.cpp
  runtime/active_sets.cpp runtime/closed_teams.cpp runtime/collectives.cpp runtime/contexts.cpp
  runtime/ending.cpp runtime/host_caller.cpp runtime/job.cpp runtime/lock.cpp
  runtime/noticeboard.cpp runtime/start.cpp runtime/team_table.cpp runtime/teams.cpp)
# A complex product must round alike in every loop, or its bits would depend on the count.
set_source_files_properties(host/reduce.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
# All of base and boot goes in, so that the faces share one copy.
target_link_libraries(sundog PRIVATE sundog_cuda sundog_ucx sundog_topo
                                     -Wl,--whole-archive sundog_boot sundog_base -Wl,--no-whole-archive
                             PUBLIC fmt::fmt Threads::Threads)
target_include_directories(sundog PUBLIC . ${PROJECT_SOURCE_DIR}/include)
sundog_publish_library(sundog)
sundog_publish_headers(sundog ${PROJECT_SOURCE_DIR}/include)

add_subdirectory(check)
