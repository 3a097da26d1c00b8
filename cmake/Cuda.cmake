# Finds nvcc, if there is one. Nothing links against CUDA: the kernels are embedded as a fat binary
# and the driver is opened at run time, so one build starts on any machine.

set(SUNDOG_HAVE_CUDA OFF)
if(SUNDOG_CUDA)
  find_program(SUNDOG_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATH_SUFFIXES bin)
  if(SUNDOG_NVCC)
    get_filename_component(CUDAToolkit_ROOT ${SUNDOG_NVCC}/../.. ABSOLUTE)
    if(EXISTS ${CUDAToolkit_ROOT}/include/sundog/cpu_cuda)
      unset(SUNDOG_NVCC CACHE)
      message(FATAL_ERROR "This nvcc is the CPU target's stand-in. Build Sundog in a shell without "
                          "`sundog env --target cpu`, or with -DSUNDOG_CUDA=OFF.")
    endif()
    find_package(CUDAToolkit 11.8 QUIET)
    set(SUNDOG_HAVE_CUDA ${CUDAToolkit_FOUND})
  endif()
endif()
if(NOT SUNDOG_HAVE_CUDA)
  message(STATUS "No nvcc 11.8 or later, or SUNDOG_CUDA is off: building for CPUs only")
  return()
endif()

execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                OUTPUT_VARIABLE capabilities ERROR_QUIET TIMEOUT 20)
string(REGEX MATCHALL "[0-9]+\\.[0-9]" capabilities "${capabilities}")
string(REPLACE "." "" capabilities "${capabilities}")
list(REMOVE_DUPLICATES capabilities)

set(SUNDOG_CUDA_ARCHITECTURES "" CACHE STRING
    "GPUs to build machine code for, as in 80;90, or all; by default those here. Others compile the PTX.")
set(SUNDOG_GPUS ${SUNDOG_CUDA_ARCHITECTURES})
if(SUNDOG_GPUS STREQUAL "all")
  # Each one's code also runs on the later GPUs of its major version.
  set(SUNDOG_GPUS 75 80 90)
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
    list(APPEND SUNDOG_GPUS 100 120)
  endif()
elseif(NOT SUNDOG_GPUS)
  set(SUNDOG_GPUS ${capabilities})
endif()

# One PTX, for the oldest GPU that both Sundog and this toolkit support, serves every target.
if(CUDAToolkit_VERSION VERSION_LESS 13)
  set(oldest compute_70)
else()
  set(oldest compute_75)
endif()
set(SUNDOG_KERNEL_GENCODE -gencode=arch=${oldest},code=${oldest})
set(SUNDOG_GENCODE "")
foreach(architecture IN LISTS SUNDOG_GPUS)
  # From sm_90 on the library has a second, in which a kernel can overlap the one before it.
  set(source ${oldest})
  if(architecture GREATER_EQUAL 90)
    set(source compute_90)
  endif()
  list(APPEND SUNDOG_KERNEL_GENCODE -gencode=arch=${source},code=sm_${architecture})
  list(APPEND SUNDOG_GENCODE -gencode=arch=${source},code=sm_${architecture}
                             -gencode=arch=${source},code=${source})
endforeach()
list(REMOVE_DUPLICATES SUNDOG_GENCODE)
if(NOT SUNDOG_GPUS)
  set(SUNDOG_GENCODE ${SUNDOG_KERNEL_GENCODE})
endif()
if(SUNDOG_GPUS)
  message(STATUS "CUDA ${CUDAToolkit_VERSION}: machine code for sm ${SUNDOG_GPUS}")
else()
  message(STATUS "CUDA ${CUDAToolkit_VERSION}: PTX only, since no GPU is here or named in "
                 "SUNDOG_CUDA_ARCHITECTURES")
endif()
