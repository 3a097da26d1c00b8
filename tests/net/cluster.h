// PEs that are threads, on nodes that are only names, each with a real monitor and no world.
#pragma once

#include <functional>
#include <vector>

#include "fake_network.h"
#include "monitor/monitor.h"

namespace sundog::test {

class Cluster {
 public:
  struct Pe {
    Pe(Cluster& cluster, int number);

    // Waits for a message from `sender`, as a call named `call`.
    void receive_from(int sender, const char* call = "receive");
    void send_to(int receiver);
    // Waits until the world fails, and returns the message.
    std::string await_failure() const;

    PeerTable peers;
    Monitor monitor;
    arch::Cpu cpu;
    FakeNetwork network;
    std::jthread watchdog;
  };

  // `nodes` has each PE's.
  explicit Cluster(std::vector<int> nodes, Settings settings = {});

  // Runs `body` on all the PEs at once. The calling thread is PE 0, since the program must have no
  // thread that is not waiting if a deadlock is to be found.
  void run(const std::function<void(Pe&)>& body);

  Fabric& fabric() { return fabric_; }
  // Memory that starts as zeros. PEs that pass the same name get the same.
  std::shared_ptr<char> shared_memory(const std::string& name, std::size_t bytes);
  // How many PEs have been told to print the failure.
  int reports() const { return reports_; }

 private:
  const std::vector<int> nodes_;
  const Settings settings_;
  Fabric fabric_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<char>> memory_;
  std::atomic<int> reports_ = 0;
};

// The message of the Error that `body` throws, or nothing.
std::string error_of(const std::function<void()>& body);

}  // namespace sundog::test
