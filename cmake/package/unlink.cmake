# A wheel cannot hold symbolic links. This replaces those of an installed tree: a command by a script
# that keeps the name that it is called by, and anything else by a copy.
cmake_policy(SET CMP0009 NEW)
file(GLOB_RECURSE paths LIST_DIRECTORIES true "${CMAKE_INSTALL_PREFIX}/*")
list(REVERSE paths)  # so lib64/ has its copies before lib/ becomes a copy of it
foreach(path IN LISTS paths)
  if(NOT IS_SYMLINK "${path}")
    continue()
  endif()
  file(READ_SYMLINK "${path}" target)
  get_filename_component(real "${path}" REALPATH)
  file(REMOVE "${path}")
  if(target MATCHES "bin/sundog$")
    file(WRITE "${path}" "#!/usr/bin/env bash\nexec -a \"$0\" \"\${0%/*}/${target}\" \"$@\"\n")
    file(CHMOD "${path}" PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
                                     WORLD_READ WORLD_EXECUTE)
  elseif(IS_DIRECTORY "${real}")
    file(COPY "${real}/" DESTINATION "${path}")
  else()
    file(COPY_FILE "${real}" "${path}")
  endif()
endforeach()
