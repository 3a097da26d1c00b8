// Turns a team's collectives into kernel launches. Its scratch and staging join the members that
// map each other; if that is not all of them, a proxy takes the collectives.
#pragma once

#include <optional>

#include "cuda/message_launcher.h"
#include "cuda/proxy/collective_proxy.h"
#include "cuda/scratch_pool.h"
#include "cuda/sharing/context_peers.h"
#include "cuda/sharing/leader_launcher.h"

namespace sundog::cuda {

class CudaTeam final : public GpuTeam {
 public:
  // Collective. There are `stream_waits` if the GPU is shared, and leaders can serve.
  CudaTeam(const Device& device, ScratchPool& pool, StreamWaits* stream_waits,
           CudaNetProxy* net_proxy, Team& team);
  CudaTeam(const CudaTeam&) = delete;
  CudaTeam& operator=(const CudaTeam&) = delete;
  ~CudaTeam() override;

  const coll::TeamView& view() const override { return proxy_ ? proxy_->view() : view_; }
  coll::Plan run(const coll::Call& call, Stream stream, Queueing queueing) override;
  rma::SegmentView open_staging(unsigned max_blocks, std::size_t extra_bytes) override;
  void exchange(std::span<const coll::Message> messages, void* stream, Queueing queueing) override;
  bool have_peers_launched(Dependency dependency) const override;
  void await_launches_of_peers(void* stream, Dependency dependency) override;
  void count_signals(int peer, unsigned awaited, void* stream) override;
  void suspend() override;
  void resume() override;
  std::size_t staging_bytes() const override { return staging_.stride; }
  bool gains_by_windows() const override { return !leader_; }
  void expect_windows() override { staging_.has_windows = gains_by_windows(); }

 private:
  void order_ring(const Team& team) const;
  coll::Plan select(const coll::Call& call, bool has_met_on_host) const;
  unsigned most_blocks(const coll::Call& call) const;
  bool lead_from_host(const coll::Call& call, coll::Plan plan, CUstream stream) const;
  void enqueue(coll::Call call, coll::Plan plan, CUstream stream) const;
  Output output_of(const coll::Call& call) const;

  const Device& device_;
  CudaNetProxy* net_proxy_;
  Team& team_;
  ScratchPool& pool_;
  ScratchPool::Lease lease_;
  coll::TeamView view_;
  std::optional<OwnStream> own_stream_;  // for host calls, which must not hold up other teams
  coll::Staging staging_;
  std::unique_ptr<Segment> staging_memory_;
  std::vector<char> suspended_staging_;
  std::optional<Sharing> sharing_;  // these two where the GPU is shared
  std::optional<LeaderLauncher> leader_;
  std::optional<MessageLauncher> messages_;  // once there is staging
  std::optional<ContextPeers> context_peers_;
  std::optional<CollectiveProxy> proxy_;
};

}  // namespace sundog::cuda
