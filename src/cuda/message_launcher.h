// Turns a set of sends and receives into kernels that each serve all of them, however many they
// are. Were they cut into parts, a message in a later part could wait for ever behind one that
// needs it.
#pragma once

#include <span>

#include "core/message_queues.h"
#include "cuda/proxy/collective_proxy.h"
#include "cuda/sharing/sharing.h"
#include "cuda/virtual_memory.h"

namespace sundog::cuda {

class MessageLauncher {
 public:
  // Collective. `view` and `staging` are those of the members that map each other. There is
  // `sharing` if they share a GPU.
  MessageLauncher(const Device& device, CudaNetProxy* net_proxy, Team& team,
                  const coll::TeamView& view, const coll::Staging& staging, Sharing* sharing);

  // The context must be current.
  void enqueue(std::span<const coll::Message> messages, CUstream stream, Queueing queueing);

 private:
  std::vector<coll::Message> without_driver_copies(std::span<const coll::Message> messages,
                                                   CUstream stream) const;
  template <int Capacity>
  MessageLaunch<Capacity> launch_for(const QueuedMessages& queued, CUstream stream);
  void share_buffers(std::span<coll::Message> messages, CUstream stream) const;
  template <int Capacity>
  void start_passes(CUfunction kernel, const QueuedMessages& queued, CUstream stream,
                    Queueing queueing);
  coll::Message* store(std::span<const coll::Message> messages, CUstream stream);

  const Device& device_;
  Team& team_;
  coll::TeamView view_;
  coll::Staging staging_;
  Sharing* sharing_;
  std::optional<CollectiveProxy> proxy_;

  // For sets that are too long for a kernel's arguments: each channel's progress, then the list.
  // One serves them all, since they run one after another. It grows in place, as graphs point into
  // it.
  std::optional<AddressRange> list_memory_;
  std::size_t list_bytes_ = 0;
};

}  // namespace sundog::cuda
