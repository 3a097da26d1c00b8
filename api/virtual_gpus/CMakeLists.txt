add_library(sundog_virtual_gpus SHARED
  allocations.cpp context_hooks.cpp contexts.cpp detour.cpp devices.cpp identity_hooks.cpp
  lookup.cpp memory_hooks.cpp nvml.cpp peer_hooks.cpp pools.cpp probe.cpp real.cpp
  runtime_hooks.cpp shares.cpp static_runtime.cpp table.cpp
  grids/affinity_contexts.cpp grids/crowding.cpp grids/cubin.cpp grids/green_contexts.cpp
  grids/images.cpp grids/launch_hooks.cpp grids/module_copies.cpp grids/partition.cpp
  grids/preloaded_kernels.cpp grids/side_streams.cpp grids/waiting_kernels.cpp
  ${PROJECT_SOURCE_DIR}/src/base/log.cpp)
target_include_directories(sundog_virtual_gpus PRIVATE
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(sundog_virtual_gpus PRIVATE fmt::fmt ${CMAKE_DL_LIBS})
# It is loaded into programs that have no sanitizer, and its dlsym needs the optimiser's jump.
set_target_properties(sundog_virtual_gpus PROPERTIES COMPILE_OPTIONS "${SUNDOG_WARNINGS};-O2"
                                                     LINK_OPTIONS "LINKER:-Bsymbolic")
sundog_publish_library(sundog_virtual_gpus)
