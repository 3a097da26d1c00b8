add_library(sundog_ucx OBJECT)
target_link_libraries(sundog_ucx PUBLIC sundog_base)

# Only UCX's headers are needed here: the library is opened at run time.
option(SUNDOG_UCX "Support jobs that span nodes if UCX's headers are found" ON)
find_package(PkgConfig QUIET)
if(SUNDOG_UCX AND PKG_CONFIG_FOUND)
  pkg_check_modules(UCX QUIET ucx>=1.13)
endif()
if(SUNDOG_UCX AND UCX_FOUND)
  target_sources(sundog_ucx PRIVATE
    driver.cpp engine.cpp incoming.cpp library.cpp outgoing.cpp addresses.cpp ucx.cpp worker.cpp)
  target_include_directories(sundog_ucx SYSTEM PRIVATE ${UCX_INCLUDE_DIRS})
  set_target_properties(sundog_ucx PROPERTIES SUNDOG_HAS_UCX ON)
else()
  message(STATUS "No UCX headers, or SUNDOG_UCX is off: jobs that span nodes will be refused")
  target_sources(sundog_ucx PRIVATE absent.cpp)
endif()
