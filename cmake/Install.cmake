# `cmake --install`, and the packages that CPack makes of the same files.

# Copying a folder cannot tell that a file is missing from it, so that is checked first.
get_target_property(built_files sundog_all FILES)
install(CODE "set(sundog_missing [==[${built_files}]==])")
install(CODE [[
  foreach(file IN LISTS sundog_missing)
    if(EXISTS "${file}")
      list(REMOVE_ITEM sundog_missing "${file}")
    endif()
  endforeach()
  if(sundog_missing)
    list(JOIN sundog_missing "\n  " sundog_missing)
    message(FATAL_ERROR "Sundog is not fully built; run `make`, or build the target sundog_all. "
                        "These files are missing:\n  ${sundog_missing}")
  endif()]])

# The home is copied as it is, since its libraries find each other by $ORIGIN already.
install(PROGRAMS $<TARGET_FILE:sundog_command> DESTINATION bin)
install(DIRECTORY ${SUNDOG_HOME}/ DESTINATION ${SUNDOG_HOME_SUFFIX} USE_SOURCE_PERMISSIONS)

# As in the checkout, so that links hold. Not in share/doc, which container images leave out.
set(templates ${CMAKE_CURRENT_LIST_DIR}/package)
install(FILES CHANGELOG.md CONTRIBUTING.md LICENSE README.md DESTINATION share/sundog)
install(DIRECTORY docs DESTINATION share/sundog)
file(GLOB examples CONFIGURE_DEPENDS examples/*.c examples/*.cu examples/*.h examples/*.py)
install(FILES ${examples} examples/Makefile DESTINATION share/sundog/examples)
install(FILES ${templates}/examples.cmake DESTINATION share/sundog/examples RENAME CMakeLists.txt)
install(FILES ${templates}/sundog.1 DESTINATION share/man/man1)

if(SKBUILD)
  install(SCRIPT ${templates}/unlink.cmake)
endif()

if(NOT PROJECT_IS_TOP_LEVEL OR SKBUILD)
  return()
endif()

# A bare `cpack` makes those that this machine has the tools for.
set(CPACK_GENERATOR TGZ)
find_program(SUNDOG_DPKG_SHLIBDEPS dpkg-shlibdeps)
find_program(SUNDOG_RPMBUILD rpmbuild)
if(SUNDOG_DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
if(SUNDOG_RPMBUILD)
  list(APPEND CPACK_GENERATOR RPM)
endif()

set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_NAME sundog)
set(CPACK_PACKAGE_FILE_NAME sundog-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_VENDOR "The Sundog project")
set(CPACK_PACKAGE_CONTACT ${CPACK_PACKAGE_VENDOR})
set(CPACK_PACKAGE_DESCRIPTION
"A communication runtime, with a compiler wrapper and a launcher. Its libraries
stay in a folder of their own, so they shadow no vendor's.")
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/\\.git(/|$)" "${PROJECT_SOURCE_DIR}/build[^/]*/")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "g++ | c++-compiler")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "make, libssl3")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libpmix2, libucx0")

set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_LICENSE Apache-2.0)
set(CPACK_RPM_PACKAGE_GROUP Development/Libraries)
set(CPACK_RPM_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
set(CPACK_RPM_PACKAGE_REQUIRES gcc-c++)
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION /usr/share/man /usr/share/man/man1)
# If it provided libnccl.so.2, a package manager could install it in place of NVIDIA's.
set(CPACK_RPM_PACKAGE_AUTOPROV no)
# So it must not require its own libraries either. No script is to strip or rewrite its files.
set(CPACK_RPM_SPEC_MORE_DEFINE
"%global __requires_exclude ^lib(sundog|nccl|nvshmem)
%global __os_install_post %{nil}
%global _build_id_links none")

include(CPack)
