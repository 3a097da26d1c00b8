// The host's side of a team's proxy mailbox: a thread that carries out the calls that kernels bring
// there.
//
// One core cannot keep up with a network, least of all if it encrypts. So the world's large
// collectives are cut into channels, each with a thread, with sockets, and if the GPU allows with a
// block of its own.
#pragma once

#include <deque>
#include <semaphore>
#include <thread>

#include "cuda/proxy/bounce_copier.h"
#include "cuda/proxy/net_proxy.h"
#include "net/hierarchical.h"

namespace sundog::cuda {

class CollectiveProxy {
 public:
  // A group's messages move beside its collectives, so each kind has a proxy mailbox and a thread.
  enum class Serves : std::uint8_t { kCollectives, kMessages };

  // Collective.
  CollectiveProxy(const Device& device, CudaNetProxy& net_proxy, Team& team, Serves serves);
  CollectiveProxy(const CollectiveProxy&) = delete;
  CollectiveProxy& operator=(const CollectiveProxy&) = delete;
  ~CollectiveProxy();

  const coll::TeamView& view() const { return view_; }
  ProxyHandle proxy() const { return {net_proxy_.fifo(), view_.mailbox, device_.world().pe()}; }
  // The same on all members.
  unsigned channels_for(const coll::Call& call) const;

 private:
  struct Request;
  struct Channel {
    Pinned bounce_buffers;
    std::unique_ptr<HierarchicalCollective> collective;  // unless the proxy is for messages
  };

  void open_channels();
  void ring_doorbell();
  void work(const std::stop_token& stop);
  bool carry_out_call();
  bool run_channel(Request& request, unsigned index);
  void exchange_messages(StagingCopier& copier);

  const Device& device_;
  CudaNetProxy& net_proxy_;
  Team& team_;
  std::uint64_t tag_;
  std::size_t bounce_bytes_;
  std::vector<Channel> channels_;
  Pinned memory_;  // the proxy mailbox and the members
  coll::ProxyMailbox& mailbox_;
  std::deque<CopyingBlock> blocks_;
  coll::TeamView view_;  // for kernels

  std::counting_semaphore<> doorbell_{0};
  std::jthread worker_;  // started by the first call, as most teams never have one
};

}  // namespace sundog::cuda
