sundog_add_test(doctor_test LABEL tools
  SOURCES common_test.cpp libraries_test.cpp machine_test.cpp paste_test.cpp plan_test.cpp
          patient.cpp ../tools/support.cpp
  LIBRARIES sundog_doctor)
add_dependencies(doctor_test sundog_home sundog_cpu_kernels)

# tests/doctor_mocks/NAME/FILE, from one source with the definitions that follow.
function(sundog_add_doctor_mock name file source)
  add_library(mock_${name} SHARED ${source})
  # Without sanitizers, which would add to its symbols and dependencies.
  set_target_properties(mock_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${file} SUFFIX ""
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/doctor_mocks/${name}
    COMPILE_OPTIONS "${SUNDOG_WARNINGS}" LINK_OPTIONS "" COMPILE_DEFINITIONS "${ARGN}")
  add_dependencies(doctor_test mock_${name})
endfunction()

sundog_add_doctor_mock(cuda libcuda.so.1 mock_cuda.c)
sundog_add_doctor_mock(old_nccl libnccl.so.2 mock_library.c "BANNER=\"NCCL version 2.18.3+cuda12.0\"")
sundog_add_doctor_mock(new_nccl libnccl.so.2 mock_library.c "BANNER=\"NCCL version 2.99.1+cuda13.0\"" NEW)
sundog_add_doctor_mock(silent_nccl libnccl.so.2 mock_library.c)
sundog_add_doctor_mock(nvshmem libnvshmem_host.so.3 mock_library.c "BANNER=\"NVSHMEM v3.0.6\"")

# PyTorch's wheels have an RPATH, and builds from source a RUNPATH.
foreach(tags disable enable)
  sundog_add_doctor_mock(torch_${tags} libtorch_cuda.so mock_torch.c)
  target_link_libraries(mock_torch_${tags} PRIVATE mock_new_nccl)
  target_link_options(mock_torch_${tags} PRIVATE LINKER:--${tags}-new-dtags)
  set_target_properties(mock_torch_${tags} PROPERTIES
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/../../nvidia/nccl/lib")
endforeach()
