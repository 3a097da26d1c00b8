# The transports. The collectives between nodes are in libsundog itself.
add_library(sundog_transports OBJECT
  transports.cpp
  am/addresses.cpp am/am.cpp am/driver.cpp am/engine.cpp am/incoming.cpp am/outgoing.cpp
  sockets/frames.cpp sockets/stream.cpp sockets/worker.cpp)
target_link_libraries(sundog_transports PUBLIC sundog_base)

# Only UCX's headers are needed here: the library is opened at run time.
option(SUNDOG_UCX "Support RDMA between nodes if UCX's headers are found" ON)
find_package(PkgConfig QUIET)
if(SUNDOG_UCX AND PKG_CONFIG_FOUND)
  pkg_check_modules(UCX QUIET ucx>=1.13)
endif()
if(SUNDOG_UCX AND UCX_FOUND)
  target_sources(sundog_transports PRIVATE ucx/library.cpp ucx/worker.cpp)
  target_include_directories(sundog_transports SYSTEM PRIVATE ${UCX_INCLUDE_DIRS})
  set_target_properties(sundog_transports PROPERTIES SUNDOG_HAS_UCX ON)
else()
  message(STATUS "No UCX headers, or SUNDOG_UCX is off: jobs that span nodes will use TCP")
endif()
target_compile_definitions(sundog_transports PRIVATE
  SUNDOG_HAS_UCX=$<BOOL:$<TARGET_PROPERTY:sundog_transports,SUNDOG_HAS_UCX>>)
