// The host's side of a team's proxy mailbox: a thread that carries out the calls that kernels bring
// there.
#pragma once

#include <semaphore>
#include <thread>

#include "cuda/proxy/net_proxy.h"
#include "net/hierarchical.h"

namespace sundog::cuda {

class CollectiveProxy final : private StagingCopier {
 public:
  // A group's messages move beside its collectives, so each kind has a proxy mailbox and a thread.
  enum class Serves : std::uint8_t { kCollectives, kMessages };

  // Collective.
  CollectiveProxy(const Device& device, CudaNetProxy& net_proxy, Team& team, Serves serves);
  CollectiveProxy(const CollectiveProxy&) = delete;
  CollectiveProxy& operator=(const CollectiveProxy&) = delete;
  ~CollectiveProxy() override;

  const coll::TeamView& view() const { return view_; }
  ProxyHandle proxy() const { return {net_proxy_.fifo(), view_.mailbox, device_.world().pe()}; }

 private:
  bool is_direct() const override { return false; }
  void load(char* host, const char* buffer, std::size_t bytes) override;
  void store(char* buffer, const char* host, std::size_t bytes) override;

  void ring_doorbell();
  void work(const std::stop_token& stop);
  void carry_out_call();
  void exchange_messages();
  // Each request first waits for the last one's ack.
  void request(const arch::Piece& piece);
  void await_ack() const;
  char* bounce_buffer(std::size_t at) const;
  unsigned bounce_load(std::size_t bytes, std::size_t at) const;

  const Device& device_;
  CudaNetProxy& net_proxy_;
  Team& team_;
  std::uint64_t tag_;
  std::unique_ptr<HierarchicalCollective> hierarchical_;  // for collectives
  std::size_t bounce_bytes_;
  Pinned memory_;  // two bounce buffers, the proxy mailbox and the members
  coll::ProxyMailbox& mailbox_;
  coll::TeamView view_;  // for kernels

  std::counting_semaphore<> doorbell_{0};
  std::jthread worker_;  // started by the first call, as most teams never have one
};

}  // namespace sundog::cuda
