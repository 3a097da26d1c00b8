add_library(sundog_boot STATIC
  absence.cpp announcement.cpp connection.cpp courier.cpp fixed_address.cpp interface.cpp
  invitation.cpp launcher.cpp listener.cpp meeting.cpp monitor.cpp mpi.cpp node.cpp pmi.cpp
  pmi_relay.cpp protocol.cpp relay.cpp rendezvous.cpp roll_call.cpp server.cpp socket.cpp tcp.cpp
  visit.cpp wire.cpp)
target_link_libraries(sundog_boot PUBLIC sundog_base)

# A rendezvous thread or an exit handler may run this code after a dlclose.
target_link_options(sundog_boot INTERFACE "LINKER:-z,nodelete")

# Only PMIx's headers are needed here: the library is opened at run time.
option(SUNDOG_PMIX "Support Open MPI's mpirun and srun --mpi=pmix if PMIx's headers are found" ON)
find_package(PkgConfig QUIET)
if(SUNDOG_PMIX AND PKG_CONFIG_FOUND)
  pkg_check_modules(PMIX QUIET pmix>=3)
endif()
if(SUNDOG_PMIX AND PMIX_FOUND)
  target_sources(sundog_boot PRIVATE pmix.cpp)
  target_include_directories(sundog_boot SYSTEM PRIVATE ${PMIX_INCLUDE_DIRS})
  set_target_properties(sundog_boot PROPERTIES SUNDOG_HAS_PMIX ON)
else()
  message(STATUS "No PMIx headers, or SUNDOG_PMIX is off: PMIx launchers will be refused")
  target_sources(sundog_boot PRIVATE pmix_absent.cpp)
endif()
