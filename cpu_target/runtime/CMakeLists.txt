# The CPU target. lib/sundog/cpu has the shape of a CUDA toolkit, so that CUDA_HOME can name it.

# Statically, so that a tree runs on hosts without Boost.
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost REQUIRED COMPONENTS context CONFIG)

add_library(sundog_cpu_cuda SHARED
  block.cpp copies.cpp crash.cpp device.cpp failure.cpp graph_calls.cpp grid.cpp kernels.cpp
  machine.cpp memory.cpp stacks.cpp stream.cpp stream_calls.cpp thread.cpp virtual_memory.cpp workers.cpp)
target_include_directories(sundog_cpu_cuda PUBLIC include PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(sundog_cpu_cuda PRIVATE sundog_base Boost::context)
# Its calls to itself must not reach NVIDIA's libraries, which an MPI may have loaded. Its threads
# outlive any dlclose.
target_link_options(sundog_cpu_cuda PRIVATE LINKER:-Bsymbolic-functions LINKER:-z,nodelete)
sundog_publish_library(sundog_cpu_cuda)
sundog_publish_headers(sundog_cpu_cuda ${CMAKE_CURRENT_SOURCE_DIR}/include ${SUNDOG_CPU_HOME})

# The names that programs link by.
file(MAKE_DIRECTORY ${SUNDOG_CPU_HOME}/lib64)
file(CREATE_LINK lib64 ${SUNDOG_CPU_HOME}/lib SYMBOLIC)
foreach(name cudart cuda nvidia-ml nvToolsExt)
  file(CREATE_LINK ../../lib/libsundog_cpu_cuda.so ${SUNDOG_CPU_HOME}/lib64/lib${name}.so SYMBOLIC)
endforeach()
file(CONFIGURE OUTPUT ${SUNDOG_CPU_HOME}/lib64/libcudart_static.a CONTENT "INPUT(-lcudart)\n")
file(CONFIGURE OUTPUT ${SUNDOG_CPU_HOME}/lib64/libcudadevrt.a CONTENT "!<arch>\n")

file(MAKE_DIRECTORY ${SUNDOG_CPU_HOME}/nvvm/libdevice)  # by which CMake knows a toolkit

function(sundog_write_cpu_headers text)
  foreach(header IN LISTS ARGN)
    file(CONFIGURE OUTPUT ${SUNDOG_CPU_HOME}/include/${header} CONTENT "${text}\n")
  endforeach()
endfunction()

# Headers that hold nothing but what another does.
sundog_write_cpu_headers("#include \"cuda_runtime.h\""
  builtin_types.h cuda_profiler_api.h device_atomic_functions.h device_functions.h
  device_launch_parameters.h vector_functions.h)
sundog_write_cpu_headers("#include \"nvtx3/nvToolsExt.h\"" nvToolsExt.h)
sundog_write_cpu_headers("#include \"block/block_reduce.cuh\"" cub/cub.cuh)

# Headers of what cannot run. Without these the compiler would not say why it finds none, or would
# find a real toolkit's.
function(sundog_refuse_headers feature)
  sundog_write_cpu_headers(
    "#error \"Sundog's CPU target cannot run ${feature}; build this file with --target gpu\""
    ${ARGN})
endfunction()
sundog_refuse_headers("tensor cores" mma.h)
sundog_refuse_headers("textures" texture_fetch_functions.h texture_types.h surface_functions.h)
sundog_refuse_headers("cuBLAS" cublas.h cublas_v2.h cublasLt.h cublasXt.h)
sundog_refuse_headers("cuDNN" cudnn.h)
sundog_refuse_headers("cuFFT" cufft.h cufftXt.h cufftMp.h)
sundog_refuse_headers("cuRAND" curand.h curand_kernel.h)
sundog_refuse_headers("cuSOLVER" cusolverDn.h cusolverSp.h)
sundog_refuse_headers("cuSPARSE" cusparse.h cusparse_v2.h)
sundog_refuse_headers("NVML" nvml.h)
sundog_refuse_headers("NVRTC" nvrtc.h)
sundog_refuse_headers("CUTLASS" cutlass/cutlass.h cute/tensor.hpp)
sundog_refuse_headers("libcu++" cuda/atomic cuda/barrier cuda/pipeline cuda/ptx cuda/std/atomic)
sundog_refuse_headers("Thrust" thrust/copy.h thrust/device_ptr.h thrust/device_vector.h
  thrust/execution_policy.h thrust/host_vector.h thrust/reduce.h thrust/scan.h thrust/sort.h)
