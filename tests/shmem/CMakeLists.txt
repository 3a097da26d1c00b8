# Black-box tests: programs/ uses the public API alone, and the drivers run it with `sundog run`.

sundog_add_program(shmem_sum OUTPUT tests/shmem/sum SOURCES programs/sum.c)

sundog_add_test(shmem_test SOURCES api_test.cpp)
add_dependencies(shmem_test shmem_sum)
