sundog_add_face(sundog_nccl nccl
  arguments.cpp boundary.cpp comm.cpp derived_comms.cpp device_comm.cpp encryption.cpp environment.cpp
  group.cpp handles.cpp lifecycle.cpp memory.cpp operations.cpp parameters.cpp unsupported.cpp
  variables.cpp window_calls.cpp windows.cpp)
set_target_properties(sundog_nccl PROPERTIES SOVERSION 2)
target_link_options(sundog_nccl PRIVATE "LINKER:-z,nodelete")  # its threads may outlive a dlclose
