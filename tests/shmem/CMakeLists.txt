# Black-box tests: programs/ uses the public API alone, and the drivers run it with `sundog run`.

set(checks harness.cpp atomics.cpp collectives.cpp concurrency.cpp management.cpp transfers.cpp
           waits.cpp)
list(TRANSFORM checks PREPEND programs/)
sundog_add_program(shmem_checks OUTPUT tests/shmem/checks SOURCES ${checks} LINK -ldl)
sundog_add_program(shmem_companions OUTPUT tests/shmem/companions SOURCES programs/companions.c)
sundog_add_program(shmem_misuse OUTPUT tests/shmem/misuse SOURCES programs/misuse.c)
sundog_add_program(shmem_busy_init OUTPUT tests/shmem/busy_init SOURCES programs/busy_init.c)
sundog_add_program(shmem_busy_load OUTPUT tests/shmem/busy_load SOURCES programs/busy_init.c
                   FLAGS -DLOADS_LIBRARY LINK -ldl)

# The tests build these two themselves, in several ways.
foreach(file programs/generics.c programs/globals.c programs/require.h ../../api/shmem/symbols.txt)
  cmake_path(GET file FILENAME name)
  configure_file(${file} ${PROJECT_BINARY_DIR}/tests/shmem/${name} COPYONLY)
endforeach()

sundog_add_test(shmem_test SOURCES shmem_test.cpp)
add_dependencies(shmem_test shmem_busy_init shmem_busy_load shmem_checks shmem_companions shmem_misuse)
