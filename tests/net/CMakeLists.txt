# Collectives between nodes and the monitor, with no world and no transport.

sundog_add_test(net_threads_test LABEL threads
  SOURCES cluster.cpp control_plane_test.cpp deadlock_test.cpp fake_network.cpp hierarchical_test.cpp
          rdma_flush_test.cpp
  LIBRARIES sundog)
