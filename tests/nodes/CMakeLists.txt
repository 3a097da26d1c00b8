# Jobs that span nodes, with the other folders' programs.
get_target_property(has_ucx sundog_transports SUNDOG_HAS_UCX)
sundog_add_test(nodes_test SOURCES hosts_test.cpp nodes_test.cpp rdma_test.cpp trust_test.cpp
                           LIBRARIES sundog)
target_compile_definitions(nodes_test PRIVATE SUNDOG_HAS_UCX=$<BOOL:${has_ucx}>)

sundog_add_program(nodes_probe OUTPUT tests/nodes/probe SOURCES programs/probe.c)
sundog_add_program(nodes_recorded OUTPUT tests/nodes/recorded SOURCES programs/recorded.c)
add_library(old_ucx MODULE programs/old_ucx.c)
set_target_properties(old_ucx PROPERTIES PREFIX "" OUTPUT_NAME libucp SUFFIX .so.0
                                         LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/old)
add_dependencies(nodes_test nodes_probe nodes_recorded old_ucx nvshmem_host_checks
                 nvshmem_gpu_checks_cpu nccl_gpu_checks_cpu nccl_random_cpu stress_mix
                 example_jacobi)

# With SUNDOG_TEST_NODES=K any of the suites runs on K pretend nodes. These parts always do.
function(run_on_two_nodes suite filter)
  add_test(NAME TwoNodes.${suite} COMMAND ${suite} --gtest_brief=1 --gtest_filter=${filter})
  set_tests_properties(TwoNodes.${suite} PROPERTIES
    TIMEOUT 300 ENVIRONMENT "SUNDOG_TEST_NODES=2;SUNDOG_INTERFACE==lo")
endfunction()
run_on_two_nodes(conformance_test "NvshmemNames.EachListed*")
run_on_two_nodes(nccl_test "NcclFaults.*Differ:NcclFaults.A*s:NcclFaults.Aborts*")
run_on_two_nodes(nvshmem_host_test "Misuse.*differ:LostPe.*")
run_on_two_nodes(stalls_test "Stall.One*:Deadlock.Crossed*:Loss.*:InKernels.AnIdle*")
