# gpu_examples_test.cpp is part of nvshmem_gpu_test.
sundog_add_test(examples_test SOURCES examples_test.cpp)
add_dependencies(examples_test example_hello example_ring_halo example_team_tree example_jacobi)
