sundog_add_face(sundog_nccl nccl
  boundary.cpp communicator.cpp environment.cpp group.cpp handles.cpp launch.cpp lifecycle.cpp
  memory.cpp operations.cpp unsupported.cpp variables.cpp window.cpp)
set_target_properties(sundog_nccl PROPERTIES SOVERSION 2)
target_link_options(sundog_nccl PRIVATE "LINKER:-z,nodelete")  # its threads may outlive a dlclose
