// Everything that keeps a world from hanging in silence. The monitor runs the watchdog's thread,
// agrees with the other PEs on the world's first failure, and then ends this PE's waits: every wait
// loop on the host calls back into it.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "monitor/watchdog.h"

namespace sundog {

// The status that the process is exiting with, or 0. Only an exit after the first call is seen.
int exit_status();

class Monitor final : public arch::WaitHooks {
 public:
  using Clock = std::chrono::steady_clock;
  // Called once, on the watchdog's thread, when the world fails. `is_ours` says that this PE found
  // the failure there, so that nobody has reported it yet.
  using OnFailure = std::function<void(Monitor&, const Failure&, bool is_ours)>;

  // `peers` and `settings` outlive it. `is_job` is as for a Watchdog.
  Monitor(const PeerTable& peers, const Settings& settings, bool is_job, OnFailure on_failure)
      : peers_(peers), settings_(settings), is_job_(is_job), on_failure_(std::move(on_failure)) {}
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  ~Monitor();

  // The steps of a start, in their order. Until the watchdogs run, only the deadline ends a wait.
  void set_start_deadline(Clock::time_point deadline) { start_deadline_ = deadline; }
  void open_table(char* memory);
  // This may also come later. The network must be destroyed before the monitor.
  void connect(Network& network, std::vector<std::string> addresses);
  // After that, for another network that carries no notices.
  void connect_data_network(Network& network, std::vector<std::string> addresses);
  // The thread must end before the network or the GPU goes.
  [[nodiscard]] std::jthread start();
  void attach(GpuMonitor& gpu) { parts_.gpu = &gpu; }

  const PeerTable& peers() const { return peers_; }
  StatusTable& status_table() const { return *table_; }
  Allocations& allocations() const { return *parts_.allocations; }
  // These are null until connect() and attach().
  ControlPlane* control_plane() const { return parts_.control_plane; }
  GpuMonitor* gpu() const { return parts_.gpu; }

  // Returns whether this failure is the world's first, and this PE is the one to report it.
  bool declare(Failure failure);
  // Has the watchdog's thread do so, for a thread that must not wait or has no caller to tell.
  void suspect(Failure failure);
  // Whether a failure needs a message. When all PEs exit together there is nothing to explain.
  bool is_news(const Failure& failure) const;

  // The world's failure, which is first declared if a kernel has reported one.
  struct DecidedFailure {
    Failure failure;
    bool is_ours;
  };
  std::optional<DecidedFailure> examine();
  // Throws if the world has failed, or has been abandoned.
  void check() const;

  // The message for a PE that has left while others wait for it.
  std::string absence_of(int pe) const;
  // Says which of `pes` has died or cannot be reached. Unlike the world's failure, this still works
  // after an earlier loss. The first of them also tells the others, which may have no link to it.
  std::optional<std::string> find_loss_among(std::span<const int> pes) const;

  // Delivers what this PE has sent, which must arrive before any news that it has left.
  void leave_networks();
  // For a process that exits without leaving the world first. Tells the other PEs that this one has
  // left or, if the status is not 0, that it has failed.
  void leave_at_exit();
  // Leaves the world in mid-call, from any thread. This PE's waits end, on the GPU too, and so do
  // those of peers that still need it.
  void abandon();
  bool is_abandoned() const { return is_abandoned_; }
  // Ends the waits of this PE's own threads, and nothing else.
  void cancel_waits() { is_abandoned_ = true; }

  // Ends this PE's waits for good, on the GPU too, but the PE stays and its peers learn nothing.
  // The teams are then out of step. A call that outlasts this may still make and use a new one.
  void revoke();
  bool is_revoked() const { return is_revoked_; }

  bool has_gone(int pe) const override;
  std::unique_ptr<arch::WaitRecord> record_wait(int pe, Clock::time_point since) const override;
  [[noreturn]] void fail_for_absence(int pe) const override;
  [[noreturn]] void fail(const arch::Fault& fault) const override;

 private:
  void watch(const std::stop_token& stop);
  void abort_gpu() const;

  const PeerTable& peers_;
  const Settings& settings_;
  const bool is_job_;
  const OnFailure on_failure_;

  Clock::time_point start_deadline_ = Clock::time_point::max();
  std::atomic<bool> is_abandoned_ = false;
  std::atomic<bool> is_revoked_ = false;

  std::mutex suspicion_mutex_;
  std::condition_variable_any suspicion_came_;
  std::optional<Failure> suspicion_;

  std::mutex data_networks_mutex_;
  std::vector<Network*> data_networks_;

  LateParts parts_;
  std::unique_ptr<StatusTable> table_;
  std::unique_ptr<Watchdog> watchdog_;
  std::unique_ptr<ControlPlane> owned_control_plane_;
};

}  // namespace sundog
