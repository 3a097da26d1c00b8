# What other builds look for in the home. No file there holds an absolute path, so a build tree and
# an installed one can both be moved.

include(CMakePackageConfigHelpers)
set(templates ${CMAKE_CURRENT_LIST_DIR}/package)

# The releases whose interfaces the faces offer.
set(nvshmem_version 3.8.0)
set(openshmem_version 1.5)
set(nccl_version 2.32.3)

# The sundog command behaves according to the name that it is called by.
file(MAKE_DIRECTORY ${SUNDOG_HOME}/bin)
file(RELATIVE_PATH home_to_command ${SUNDOG_HOME} ${PROJECT_BINARY_DIR}/bin/sundog)
foreach(name oshcc oshc++ oshcxx oshCC oshrun nvshmrun)
  file(CREATE_LINK ../${home_to_command} ${SUNDOG_HOME}/bin/${name} SYMBOLIC)
endforeach()

function(sundog_publish_cmake_package name version folder)
  configure_file(${templates}/${name}Config.cmake.in ${SUNDOG_HOME}/${folder}/${name}Config.cmake
                 @ONLY)
  write_basic_package_version_file(${SUNDOG_HOME}/${folder}/${name}ConfigVersion.cmake
                                   VERSION ${version} COMPATIBILITY SameMajorVersion)
endfunction()

# CMake finds the first from the home and from the install prefix, but the second only from the
# home, so that it never shadows NVIDIA's.
sundog_publish_cmake_package(Sundog ${PROJECT_VERSION} cmake)
sundog_publish_cmake_package(NVSHMEM ${nvshmem_version} lib/cmake/nvshmem)

function(sundog_publish_pkg_config name version description libraries)
  configure_file(${templates}/library.pc.in ${SUNDOG_HOME}/lib/pkgconfig/${name}.pc @ONLY)
endfunction()

sundog_publish_pkg_config(nvshmem ${nvshmem_version} "Sundog's NVSHMEM" -lnvshmem_host)
sundog_publish_pkg_config(openshmem ${openshmem_version} "Sundog's OpenSHMEM" -lsundog_shmem)
sundog_publish_pkg_config(nccl ${nccl_version} "Sundog's NCCL" -lnccl)
sundog_publish_pkg_config(sundog ${PROJECT_VERSION} "${PROJECT_DESCRIPTION}"
                          "-lnvshmem_host -lsundog_shmem -lnccl")

# A project that has this one as a subdirectory gets what find_package(Sundog) would give it.
set(Sundog_HOME ${SUNDOG_HOME} CACHE INTERNAL "The folder with Sundog's include/, lib/ and bin/")
foreach(face nvshmem shmem nccl)
  add_library(sundog_public_${face} INTERFACE)
  target_include_directories(sundog_public_${face} INTERFACE ${SUNDOG_HOME}/include)
  target_link_libraries(sundog_public_${face} INTERFACE $<LINK_ONLY:sundog_${face}>)
  add_dependencies(sundog_public_${face} sundog_all)
  add_library(Sundog::${face} ALIAS sundog_public_${face})
endforeach()

# Not an alias: whoever runs the command needs all of the home, which is built after it.
add_executable(Sundog::command IMPORTED GLOBAL)
set_target_properties(Sundog::command PROPERTIES IMPORTED_LOCATION ${PROJECT_BINARY_DIR}/bin/sundog)
add_dependencies(Sundog::command sundog_all)
