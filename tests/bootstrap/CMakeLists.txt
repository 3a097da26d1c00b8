sundog_add_test(bootstrap_test LABEL bootstrap
  SOURCES fd_channel_test.cpp file_limit_test.cpp hosts_test.cpp interface_test.cpp
          launcher_test.cpp network_test.cpp pmi_test.cpp rendezvous_test.cpp support.cpp
  LIBRARIES sundog_bootstrap rapidcheck)
add_dependencies(bootstrap_test sundog_home example_hello)
configure_file(beside_mpi.c ${PROJECT_BINARY_DIR}/tests/beside_mpi.c COPYONLY)
configure_file(with_slurm.sh ${PROJECT_BINARY_DIR}/tests/with_slurm.sh COPYONLY)

get_target_property(has_pmix sundog_bootstrap SUNDOG_HAS_PMIX)
target_compile_definitions(bootstrap_test PRIVATE SUNDOG_HAS_PMIX=$<BOOL:${has_pmix}>)

function(add_probe name)
  add_executable(${name} probe.cpp)
  target_link_libraries(${name} PRIVATE sundog_bootstrap ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(bootstrap_test ${name})
endfunction()

add_probe(boot_probe)

# Not FindMPI, which finds one MPI where these tests want both.
find_package(PkgConfig QUIET)
foreach(mpi mpich ompi)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(${mpi} QUIET IMPORTED_TARGET ${mpi})
  endif()
  if(${mpi}_FOUND)
    add_probe(boot_probe_${mpi} PkgConfig::${mpi})
    target_compile_definitions(boot_probe_${mpi} PRIVATE PROBE_MPI MPICH_SKIP_MPICXX OMPI_SKIP_MPICXX)
  endif()
endforeach()
