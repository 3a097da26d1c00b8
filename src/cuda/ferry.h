#pragma once

#include <semaphore>
#include <thread>

#include "core/span.h"
#include "cuda/gateway.h"

namespace sundog::cuda {

// The host's side of a team's dock: a thread that carries out the calls that kernels bring there.
class Ferry final : private Porter {
 public:
  // A group's messages move beside its collectives, so each kind has a dock and a thread.
  enum class Serves : std::uint8_t { kCollectives, kMessages };

  // Collective.
  Ferry(const Device& device, CudaGateway& gateway, Team& team, Serves serves);
  Ferry(const Ferry&) = delete;
  Ferry& operator=(const Ferry&) = delete;
  ~Ferry() override;

  const coll::TeamView& view() const { return view_; }
  Berth berth() const { return {gateway_.ring(), view_.dock, device_.world().pe()}; }

 private:
  bool is_direct() const override { return false; }
  void load(char* host, const char* buffer, std::size_t bytes) override;
  void store(char* buffer, const char* host, std::size_t bytes) override;

  void ring_bell();
  void work(const std::stop_token& stop);
  void carry_out_call();
  void exchange_messages();
  // Each order first waits for the last to be obeyed.
  void order(const arch::Piece& piece);
  void await_obedience() const;
  char* tray(std::size_t at) const;
  unsigned tray_load(std::size_t bytes, std::size_t at) const;

  const Device& device_;
  CudaGateway& gateway_;
  Team& team_;
  std::uint64_t tag_;
  std::optional<Span> span_;  // for collectives
  std::size_t tray_bytes_;
  Pinned memory_;  // two trays, the dock and the members
  coll::Dock& dock_;
  coll::TeamView view_;  // for kernels

  std::counting_semaphore<> bell_{0};
  std::jthread worker_;  // started by the first call, as most teams never have one
};

}  // namespace sundog::cuda
