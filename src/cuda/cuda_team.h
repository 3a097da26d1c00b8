// Turns a team's collectives into kernel launches. Its scratch and staging join the members that
// map each other; if that is not all of them, a proxy takes the collectives.
#pragma once

#include <optional>

#include "cuda/message_launcher.h"
#include "cuda/proxy/collective_proxy.h"
#include "cuda/scratch_pool.h"
#include "cuda/stream_barrier.h"

namespace sundog::cuda {

class CudaTeam final : public GpuTeam {
 public:
  // Collective.
  CudaTeam(const Device& device, ScratchPool& pool, StreamBarriers& barriers,
           CudaNetProxy* net_proxy, Team& team);
  CudaTeam(const CudaTeam&) = delete;
  CudaTeam& operator=(const CudaTeam&) = delete;
  ~CudaTeam() override;

  const coll::TeamView& view() const override { return proxy_ ? proxy_->view() : view_; }
  coll::Plan run(const coll::Call& call, Stream stream) override;
  void open_staging(Team& whole) override;
  void exchange(std::span<const coll::Message> messages, void* stream) override;
  void expect_windows() override { staging_.has_windows = true; }

 private:
  void order_ring(const Team& team) const;
  coll::Plan select(const coll::Call& call, bool has_met_on_host) const;
  bool lead_from_host(const coll::Call& call, coll::Plan plan, CUstream stream) const;
  void lead(const coll::Call& call, CUstream stream) const;
  bool needs_stream_barriers(const coll::Call& call, coll::Algorithm algorithm,
                             CUstream stream) const;
  void enqueue(const coll::Call& call, coll::Plan plan, CUstream stream);
  void enqueue_through_staging(coll::Call call, coll::Plan plan, CUstream stream) const;
  Output output_of(const coll::Call& call) const;
  void start(CUfunction kernel, Device::Grid grid, CUstream stream,
             const CollectiveLaunch& launch) const;

  const Device& device_;
  CudaNetProxy* net_proxy_;
  Team& team_;
  ScratchPool& pool_;
  ScratchPool::Lease lease_;
  coll::TeamView view_;
  StreamBarrier barrier_;
  std::optional<OwnStream> own_stream_;  // for host calls, which must not hold up other teams
  coll::Staging staging_;
  std::unique_ptr<Segment> staging_memory_;
  std::optional<MessageLauncher> messages_;  // once there is staging
  std::optional<CollectiveProxy> proxy_;
  bool may_overlap_ = false;
};

}  // namespace sundog::cuda
