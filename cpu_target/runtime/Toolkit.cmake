# What lib/sundog/cpu has besides the runtime and its headers. Every header of a real toolkit that a
# program may include needs a file here, or the compiler could find the real one.

file(MAKE_DIRECTORY ${SUNDOG_CPU_HOME}/lib64)
file(MAKE_DIRECTORY ${SUNDOG_CPU_HOME}/nvvm/libdevice)  # by which CMake knows a toolkit
file(CREATE_LINK lib64 ${SUNDOG_CPU_HOME}/lib SYMBOLIC)

# The names that programs link by. It is no error to name a vendor's library, but it holds nothing.
foreach(name cudart cuda nvidia-ml nvToolsExt)
  file(CREATE_LINK ../../lib/libsundog_cpu_cuda.so ${SUNDOG_CPU_HOME}/lib64/lib${name}.so SYMBOLIC)
endforeach()
file(CONFIGURE OUTPUT ${SUNDOG_CPU_HOME}/lib64/libcudart_static.a CONTENT "INPUT(-lcudart)\n")
file(CONFIGURE OUTPUT ${SUNDOG_CPU_HOME}/lib64/libcudadevrt.a CONTENT "!<arch>\n")
foreach(name cublas cublasLt cudnn cufft cufftw cupti curand cusolver cusparse nvJitLink nvrtc)
  file(CONFIGURE OUTPUT ${SUNDOG_CPU_HOME}/lib64/lib${name}.so CONTENT "INPUT(-lcudart)\n")
endforeach()

function(sundog_write_cpu_headers text)
  foreach(header IN LISTS ARGN)
    file(CONFIGURE OUTPUT ${SUNDOG_CPU_HOME}/include/${header} CONTENT "#pragma once\n${text}\n")
  endforeach()
endfunction()

# Headers that hold nothing but what another does.
sundog_write_cpu_headers("#include <cuda_runtime.h>"
  builtin_types.h channel_descriptor.h common_functions.h cuda_device_runtime_api.h
  cuda_profiler_api.h cuda_stdint.h cuda_surface_types.h cuda_texture_types.h cudart_platform.h
  device_atomic_functions.h device_double_functions.h device_functions.h device_launch_parameters.h
  device_types.h driver_functions.h host_config.h host_defines.h library_types.h math_functions.h
  sm_20_atomic_functions.h sm_20_intrinsics.h sm_30_intrinsics.h sm_32_atomic_functions.h
  sm_32_intrinsics.h sm_35_atomic_functions.h sm_35_intrinsics.h sm_60_atomic_functions.h
  sm_61_intrinsics.h surface_functions.h surface_indirect_functions.h surface_types.h
  texture_fetch_functions.h texture_indirect_functions.h texture_types.h vector_functions.h)
sundog_write_cpu_headers("#include <cuda.h>" cudaProfiler.h cudaProfilerTypedefs.h cudaTypedefs.h)
sundog_write_cpu_headers("#include <cuda_pipeline.h>" cuda_pipeline_helpers.h cuda_pipeline_primitives.h)
sundog_write_cpu_headers("#include <nvtx3/nvToolsExt.h>"
  nvToolsExt.h nvToolsExtCuda.h nvToolsExtCudaRt.h nvtx3/nvToolsExtCuda.h nvtx3/nvToolsExtCudaRt.h)
sundog_write_cpu_headers("#include <cub/block/block_reduce.cuh>" cub/cub.cuh)

# Headers of what cannot run. They declare nothing, so that to use any of it is a compiler error, and
# a note before that says why. The host pass would only repeat the note.
function(sundog_refuse_headers feature)
  sundog_write_cpu_headers("#include <cuda_runtime.h>
#if defined(__CUDA_ARCH__) || !defined(__CUDACC__)
#pragma message \"Sundog's CPU target cannot run ${feature}; if this file uses it, build with --target gpu\"
#endif" ${ARGN})
endfunction()
sundog_refuse_headers(cuBLAS cublas.h cublas_api.h cublas_v2.h cublasLt.h cublasXt.h nvblas.h)
sundog_refuse_headers(cuDNN cudnn.h)
sundog_refuse_headers(cuFFT cufft.h cufftMp.h cufftw.h cufftXt.h cudalibxt.h)
sundog_refuse_headers(cuRAND curand.h curand_kernel.h curand_mtgp32_host.h)
sundog_refuse_headers(cuSOLVER cusolver_common.h cusolverDn.h cusolverMg.h cusolverRf.h cusolverSp.h)
sundog_refuse_headers(cuSPARSE cusparse.h cusparse_v2.h)
sundog_refuse_headers(CUPTI cupti.h)
sundog_refuse_headers("compilation at run time" nvJitLink.h nvrtc.h nvvm.h)
sundog_refuse_headers("graphics interoperation"
  cuda_egl_interop.h cuda_gl_interop.h cuda_vdpau_interop.h cudaEGL.h cudaGL.h cudaVDPAU.h)
sundog_refuse_headers("floats of 4 and 6 bits" cuda_fp4.h cuda_fp6.h)
sundog_refuse_headers("barriers in hardware" cuda_awbarrier.h cuda_awbarrier_primitives.h)
sundog_refuse_headers("the occupancy calculator" cuda_occupancy.h)
sundog_refuse_headers("NVTX's C++ interface" nvtx3/nvtx3.hpp)
sundog_refuse_headers(CUTLASS cutlass/cutlass.h cute/tensor.hpp)
sundog_refuse_headers("CUB, but for BlockReduce"
  cub/block/block_load.cuh cub/block/block_radix_sort.cuh cub/block/block_scan.cuh
  cub/block/block_store.cuh cub/device/device_radix_sort.cuh cub/device/device_reduce.cuh
  cub/device/device_scan.cuh cub/device/device_select.cuh cub/util_allocator.cuh cub/util_type.cuh
  cub/warp/warp_reduce.cuh cub/warp/warp_scan.cuh)

# libcu++ and Thrust are NVIDIA's own, from the system or from a toolkit. Their code for a host serves
# kernels here too, so the copies are made blind to the macros of a CUDA compiler. That goes for their
# nv/target, but not for the one that programs include.
find_path(SUNDOG_CCCL cuda/std/version
          HINTS /usr/include ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES cccl DOC "libcu++'s headers")
if(NOT SUNDOG_CCCL)
  message(STATUS "No libcu++ here, so the CPU target has none, nor Thrust")
  sundog_refuse_headers("libcu++, as it was built without" cuda/atomic cuda/barrier cuda/pipeline
                        cuda/std/atomic cuda/std/tuple cuda/std/type_traits)
  sundog_refuse_headers("Thrust, as it was built without" thrust/device_vector.h thrust/host_vector.h)
  return()
endif()
if(SUNDOG_CCCL STREQUAL SUNDOG_COPIED_CCCL AND EXISTS ${SUNDOG_CPU_HOME}/include/cuda/std/version)
  return()
endif()
file(REMOVE_RECURSE ${SUNDOG_CPU_HOME}/include/cuda ${SUNDOG_CPU_HOME}/include/thrust)
file(GLOB_RECURSE headers RELATIVE ${SUNDOG_CCCL} FOLLOW_SYMLINKS
     ${SUNDOG_CCCL}/cuda/* ${SUNDOG_CCCL}/nv/* ${SUNDOG_CCCL}/thrust/*)
list(FILTER headers EXCLUDE REGEX "^thrust/system/(cuda/detail|omp|tbb)/|cmake")
foreach(header IN LISTS headers)
  file(READ ${SUNDOG_CCCL}/${header} text)
  if(header MATCHES "^nv/")
    file(WRITE ${SUNDOG_CPU_HOME}/include/${header} "${text}")
    set(header host_${header})
  endif()
  string(REGEX REPLACE "__(CUDACC|NVCC|CUDA_ARCH)" "__HIDDEN_\\1" text "${text}")
  string(REGEX REPLACE "([^A-Za-z])NV_" "\\1HOSTNV_" text "${text}")
  string(REGEX REPLACE "(<|namespace |[^A-Za-z_])nv(/|::target|[ \n]+{)" "\\1host_nv\\2" text "${text}")
  file(WRITE ${SUNDOG_CPU_HOME}/include/${header}
       "// Changed for Sundog's CPU target: the names of a CUDA compiler's macros.\n"
       "#include <sundog/cpu_cuda/cccl.h>\n${text}")
endforeach()
set(SUNDOG_COPIED_CCCL ${SUNDOG_CCCL} CACHE INTERNAL "")
