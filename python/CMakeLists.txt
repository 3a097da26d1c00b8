# The wheel's extension. In nanobind's split mode one build serves every Python from 3.10 on.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_halo BACKEND_MODULE nanobind_backend NB_SUPPRESS_WARNINGS halo.cpp)
target_include_directories(_halo PRIVATE ${PROJECT_SOURCE_DIR}/api/nvshmem/include
                                         ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(_halo PRIVATE SUNDOG_NO_CUDA_HEADERS)
target_link_libraries(_halo PRIVATE fmt::fmt-header-only ${CMAKE_DL_LIBS})
install(TARGETS _halo LIBRARY DESTINATION .)
