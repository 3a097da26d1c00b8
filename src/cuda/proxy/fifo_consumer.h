// The host's end of the ProxyFifo: it hands kernels' requests to the network, in the order of their
// tickets.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "net/network.h"
#include "sundog/coll/proxy_mailbox.h"

namespace sundog::cuda {

class FifoConsumer {
 public:
  FifoConsumer(Network& network, rma::Request* slots) : network_(network), slots_(slots) {}

  // `doorbell` is rung when a kernel comes to the proxy mailbox, and must not wait. An empty one
  // ends that.
  void listen(const coll::ProxyMailbox* mailbox, std::function<void()> doorbell);

  // Serves what has come, unless another thread is at it. Returns whether there was anything.
  bool look();
  bool has_served(std::uint32_t tickets) const {
    return static_cast<std::int32_t>(next_ - tickets) >= 0;
  }

 private:
  // Returns whether the kernel must also wait for a quiet.
  bool issue(rma::Request& request);
  void finish(std::uint32_t ticket);

  Network& network_;
  rma::Request* slots_;

  std::mutex mutex_;
  std::atomic<std::uint32_t> next_ = 0;
  std::vector<std::uint32_t> unfinished_;

  std::mutex doorbells_mutex_;
  std::map<const void*, std::function<void()>> doorbells_;
};

}  // namespace sundog::cuda
