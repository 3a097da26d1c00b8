// Finds deaths, stalls and deadlocks. Each world has a watchdog, which publishes what its process
// waits for, in that world and in any other. Where worlds overlap, the largest reports for all.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "monitor/control_plane.h"
#include "monitor/gpu_monitor.h"
#include "monitor/quiescence.h"
#include "monitor/stall_report.h"

namespace sundog {

// The parts of a world that may come while its watchdog runs.
struct LateParts {
  std::atomic<ControlPlane*> control_plane = nullptr;
  std::atomic<GpuMonitor*> gpu = nullptr;
  const std::shared_ptr<Allocations> allocations = std::make_shared<Allocations>();
};

class Watchdog {
 public:
  // Of two worlds with the same processes, the one that `is_job` reports.
  Watchdog(const PeerTable& peers, const Settings& settings, StatusTable& table,
           const LateParts& parts, bool is_job);

  // While this lives, the process's other watchdogs use this one, and so its GPU and network.
  class Registration {
   public:
    explicit Registration(const Watchdog& watchdog);
    Registration(const Registration&) = delete;
    Registration& operator=(const Registration&) = delete;
    ~Registration();

   private:
    const Watchdog* watchdog_;
  };

  // One thread calls these, at each interval. poll() returns a reason to fail the world.
  std::optional<Failure> poll();
  void publish() const;

  // Fails the other worlds whose waits in this process were part of a deadlock.
  void spread(const Failure& deadlock);

  // For the end of a message about `culprit`: what the others were waiting for. It first gives them
  // the time to say so. Any thread may call it.
  std::string describe_waits(int culprit) const;

  // The message for a PE that has left, or cannot be reached, while others wait for it.
  std::string absence_of(int pe) const;

  // Whether a larger world of this process will report a PE that is lost, so that this one need
  // not.
  bool leaves_losses_to_another() const;

  // Whether a kernel or a stream of this process is waiting in any other world.
  static bool sees_gpu_wait_outside(std::uint64_t world);

 private:
  using Clock = std::chrono::steady_clock;

  void sample_gpu_waits();
  bool may_block_peers(const Wait& wait) const;
  void exchange_statuses() const;
  std::optional<Failure> find_lost_pe();
  std::optional<Failure> find_deadlock(std::chrono::milliseconds least_age);
  void report_stall(std::chrono::milliseconds stall_time) const;

  static std::vector<Wait> waits_of_process();
  PeStatus compose() const;
  PublishedWait words_for(const Wait& wait) const;
  std::string members_of(std::uint64_t world) const;
  StallReport survey() const;
  std::optional<std::vector<PeStatus>> snapshot_if_all_wait();

  // Whether every process of the other's world is in this one.
  bool covers(const Watchdog& other) const;
  bool outranks(const Watchdog& other) const;
  bool reports_for_process() const;
  bool may_report(const std::vector<Wait>& waits) const;
  // Whether a failure that has been declared is about to end these waits of the process.
  bool is_failure_ending(const std::vector<Wait>& waits) const;
  // Of a world that spans nodes, only the root monitor has all the statuses.
  bool sees_all() const;

  const PeerTable& peers_;
  const Settings& settings_;
  StatusTable& table_;
  const bool is_job_;
  const LateParts& parts_;
  std::vector<std::uint64_t> processes_;  // sorted, each once

  // Under the lock of the process's list of watchdogs.
  std::vector<Wait> gpu_waits_;
  bool has_spread_ = false;

  std::map<int, int> vain_looks_;  // how often kernels were seen waiting for a PE that had left

  QuiescenceDetector quiescence_;
  std::vector<Wait> last_still_waits_;  // those of a deadlock, if one is declared
  DeadlockProof proof_;
  int last_mover_ = 0;
};

}  // namespace sundog
