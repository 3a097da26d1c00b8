sundog_add_face(sundog_nccl nccl
  boundary.cpp comm.cpp encryption.cpp environment.cpp group.cpp handles.cpp lifecycle.cpp memory.cpp
  operations.cpp unsupported.cpp variables.cpp)
set_target_properties(sundog_nccl PROPERTIES SOVERSION 2)
target_link_options(sundog_nccl PRIVATE "LINKER:-z,nodelete")  # its threads may outlive a dlclose
