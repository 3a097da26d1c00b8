add_library(sundog_bootstrap STATIC
  absence.cpp client.cpp connection.cpp fd_channel.cpp file_limit.cpp fixed_address.cpp
  interface.cpp launcher.cpp launcher_env.cpp listener.cpp missing_rank_probe.cpp mpi.cpp node.cpp
  openssl.cpp pmi.cpp pmi_relay.cpp protocol.cpp relay.cpp rendezvous.cpp server.cpp
  server_threads.cpp session.cpp socket.cpp startup_monitor.cpp tcp.cpp tls.cpp
  unique_id_fields.cpp wire.cpp)
target_link_libraries(sundog_bootstrap PUBLIC sundog_base)

# Only OpenSSL's headers are needed here: the library is opened at run time.
find_package(OpenSSL 3 REQUIRED)
target_include_directories(sundog_bootstrap SYSTEM PRIVATE ${OPENSSL_INCLUDE_DIR})

# A rendezvous thread or an exit handler may run this code after a dlclose.
target_link_options(sundog_bootstrap INTERFACE "LINKER:-z,nodelete")

# Only PMIx's headers are needed here: the library is opened at run time.
option(SUNDOG_PMIX "Support Open MPI's mpirun and srun --mpi=pmix if PMIx's headers are found" ON)
find_package(PkgConfig QUIET)
if(SUNDOG_PMIX AND PKG_CONFIG_FOUND)
  pkg_check_modules(PMIX QUIET pmix>=3)
endif()
if(SUNDOG_PMIX AND PMIX_FOUND)
  target_sources(sundog_bootstrap PRIVATE pmix.cpp)
  target_include_directories(sundog_bootstrap SYSTEM PRIVATE ${PMIX_INCLUDE_DIRS})
  set_target_properties(sundog_bootstrap PROPERTIES SUNDOG_HAS_PMIX ON)
else()
  message(STATUS "No PMIx headers, or SUNDOG_PMIX is off: PMIx launchers will be refused")
  target_sources(sundog_bootstrap PRIVATE pmix_absent.cpp)
endif()
