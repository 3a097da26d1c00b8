#pragma once

#include <optional>

#include "cuda/ferry.h"
#include "cuda/gate.h"
#include "cuda/message_launcher.h"
#include "cuda/scratch_pool.h"

namespace sundog::cuda {

// Turns a team's collectives into kernel launches. Its scratch and links join the members that map
// each other; if that is not all of them, a ferry takes the collectives.
class StreamTeam final : public GpuTeam {
 public:
  // Collective.
  StreamTeam(const Device& device, ScratchPool& pool, Gates& gates, CudaGateway* gateway,
             Team& team);
  StreamTeam(const StreamTeam&) = delete;
  StreamTeam& operator=(const StreamTeam&) = delete;
  ~StreamTeam() override;

  const coll::TeamView& view() const override { return ferry_ ? ferry_->view() : view_; }
  coll::Algorithm run(const coll::Call& call, Stream stream) override;
  void open_links(Team& whole) override;
  void exchange(std::span<const coll::Message> messages, void* stream) override;
  void expect_windows() override { links_.has_windows = true; }

 private:
  void order_ring(const Team& team) const;
  coll::Algorithm choose(const coll::Call& call) const;
  bool can_lead_from_host(const coll::Call& call) const;
  void lead(const coll::Call& call, CUstream stream) const;
  bool needs_gates(const coll::Call& call, coll::Algorithm algorithm, CUstream stream) const;
  void enqueue(const coll::Call& call, coll::Algorithm algorithm, CUstream stream);
  void enqueue_linked(coll::Call call, coll::Algorithm algorithm, CUstream stream) const;
  Output output_of(const coll::Call& call) const;
  void start(CUfunction kernel, Device::Grid grid, CUstream stream,
             const CollectiveLaunch& launch) const;

  const Device& device_;
  CudaGateway* gateway_;
  Team& team_;
  ScratchPool& pool_;
  ScratchPool::Lease lease_;
  coll::TeamView view_;
  Gate gate_;
  std::optional<OwnStream> own_stream_;  // for host calls, which must not hold up other teams
  coll::Links links_;
  std::unique_ptr<Segment> link_memory_;
  std::optional<MessageLauncher> messages_;  // once there are links
  std::optional<Ferry> ferry_;
  bool may_overlap_ = false;
};

}  // namespace sundog::cuda
