# Every name of the NVSHMEM face, its settings, and the faults that users of other libraries met.

function(add_conformance_program name)
  list(TRANSFORM ARGN PREPEND programs/ OUTPUT_VARIABLE sources)
  sundog_add_program(conformance_${name} OUTPUT tests/conformance/${name} LINK -ldl
                     SOURCES ${sources} ../nvshmem/programs/harness.cpp)
endfunction()

set(models collectives.cpp host_names.cpp meaning.cpp one_sided.cpp queries.cpp stage.cpp waits.cpp)
add_conformance_program(host_table host_table.cpp ${models})
add_conformance_program(gpu_table gpu_table.cu device_names.cu ${models})
add_conformance_program(setup setup.cpp)
add_conformance_program(faults faults.cpp)

configure_file(${PROJECT_SOURCE_DIR}/api/nvshmem/symbols.txt symbols.txt COPYONLY)
sundog_add_test(conformance_test SOURCES faults_test.cpp names_test.cpp settings_test.cpp)
add_dependencies(conformance_test conformance_host_table conformance_setup conformance_faults
                 halo_checks halo_gpu_checks_cpu)

sundog_add_test(conformance_gpu_test LABEL gpu SOURCES gpu_test.cpp)
if(SUNDOG_HAVE_CUDA)
  set(module ${CMAKE_CURRENT_BINARY_DIR}/module.fatbin)
  add_custom_command(OUTPUT ${module} DEPENDS programs/module.cu DEPFILE ${module}.d
    COMMAND ${SUNDOG_NVCC} -fatbin -std=c++17 ${SUNDOG_GENCODE} -I${SUNDOG_HOME}/include
            -MD -MF ${module}.d ${CMAKE_CURRENT_SOURCE_DIR}/programs/module.cu -o ${module}
    VERBATIM)
  add_custom_target(conformance_module DEPENDS ${module})
  add_dependencies(conformance_module sundog_home)
  add_dependencies(conformance_gpu_test conformance_gpu_table conformance_module)
endif()
