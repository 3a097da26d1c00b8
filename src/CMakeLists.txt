add_subdirectory(base)
add_subdirectory(bootstrap)
add_subdirectory(topo)
add_subdirectory(symbols)
add_subdirectory(net)
add_subdirectory(cuda)

# What `sundog status` needs to read and print a job's status table.
add_library(sundog_status STATIC monitor/stall_report.cpp)
target_link_libraries(sundog_status PUBLIC sundog_base)

add_library(sundog SHARED
  net/hierarchical.cpp net/inter_node.cpp net/remote_messages.cpp
  monitor/call_scope.cpp monitor/call_site.cpp monitor/control_plane.cpp monitor/describe.cpp
  monitor/monitor.cpp monitor/python_line.cpp monitor/quiescence.cpp monitor/status_table.cpp
  monitor/tracer.cpp monitor/waits.cpp monitor/watchdog.cpp monitor/world_names.cpp
  core/allocator.cpp core/communicator.cpp core/discovery.cpp core/extents.cpp
  core/group_launch.cpp core/heap.cpp core/host_scratch_pool.cpp core/message_queues.cpp
  core/one_sided.cpp core/out_of_band.cpp core/team.cpp core/window.cpp core/world.cpp
  halo/decomposition.cpp halo/plan.cpp halo/plan_calls.cpp halo/schedule.cpp
  host/executable.cpp host/globals.cpp host/host_memory.cpp host/last_thread.cpp host/limits.cpp
  host/make_world.cpp host/reduce.cpp host/stopped_threads.cpp
  shmem/closed_teams.cpp shmem/ending.cpp shmem/heap_calls.cpp shmem/host_call.cpp
  shmem/host_caller.cpp shmem/job.cpp shmem/kernel_tables.cpp shmem/team_rendezvous.cpp
  shmem/teams.cpp)
# A complex product must round alike in every loop, or its bits would depend on the count.
set_source_files_properties(host/reduce.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
# All of base and bootstrap goes in, so that the faces share one copy.
target_link_libraries(sundog PRIVATE sundog_cuda sundog_transports sundog_topo -Wl,--whole-archive
                                     sundog_status sundog_bootstrap sundog_base -Wl,--no-whole-archive
                             PUBLIC fmt::fmt Threads::Threads)
target_include_directories(sundog PUBLIC . ${PROJECT_SOURCE_DIR}/include)
if(SUNDOG_HAVE_CUDA)
  target_include_directories(sundog SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})  # for NVTX
endif()
sundog_publish_library(sundog)
sundog_publish_headers(sundog ${PROJECT_SOURCE_DIR}/include)
