// Turns a set of sends and receives into one kernel, however many they are. Were they cut into
// several, a message in a later kernel could wait for ever behind one that needs it.
#pragma once

#include <span>

#include "core/message_queues.h"
#include "cuda/proxy/collective_proxy.h"
#include "cuda/virtual_memory.h"

namespace sundog::cuda {

class MessageLauncher {
 public:
  // Collective. `view` and `staging` are those of the members that map each other.
  MessageLauncher(const Device& device, CudaNetProxy* net_proxy, Team& team,
                  const coll::TeamView& view, const coll::Staging& staging, bool may_overlap);

  // The context must be current.
  void enqueue(std::span<const coll::Message> messages, CUstream stream);

 private:
  std::vector<coll::Message> without_driver_copies(std::span<const coll::Message> messages,
                                                   CUstream stream) const;
  template <int Capacity>
  void start(CUfunction kernel, const QueuedMessages& queued, CUstream stream);
  coll::Message* store(std::span<const coll::Message> messages, CUstream stream);

  const Device& device_;
  Team& team_;
  coll::TeamView view_;
  coll::Staging staging_;
  bool may_overlap_;
  std::optional<CollectiveProxy> proxy_;

  // For sets that are too long for a kernel's arguments: each channel's progress, then the list.
  // One serves them all, since they run one after another. It grows in place, as graphs point into
  // it.
  std::optional<AddressRange> list_memory_;
  std::size_t list_bytes_ = 0;
};

}  // namespace sundog::cuda
