#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/status_table.h"
#include "monitor/quiescence.h"
#include "monitor/stall_report.h"

namespace sundog {

class World;

// A PE's lookout. It posts what its process waits for, in this world and in any other, and looks
// for deaths, stalls and deadlocks. Where worlds overlap, the largest speaks for all.
class Watchdog {
 public:
  static constexpr std::chrono::milliseconds kInterval{40};

  explicit Watchdog(World& world);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  // One thread calls these, at each interval. poll() returns a reason to fail the world.
  std::optional<Failure> poll();
  void post() const;

  // Fails the other worlds whose waits in this process were part of a deadlock.
  void spread(const Failure& deadlock);

  // For the end of a message about `culprit`: what the others were waiting for. It first gives them
  // the time to say so. Any thread may call it.
  std::string describe_waits(int culprit) const;

  // Whether a kernel or a stream of this process is waiting in any other world.
  static bool sees_gpu_wait_outside(std::uint64_t world);

 private:
  using Clock = std::chrono::steady_clock;

  void sample_gpu_waits();
  void exchange_news() const;
  std::optional<Failure> find_lost_pe();
  std::optional<Failure> find_deadlock(std::chrono::milliseconds least_age);
  void report_stall(std::chrono::milliseconds stall_time) const;

  static std::vector<Wait> waits_of_process();
  PeStatus compose() const;
  PublishedWait words_for(const Wait& wait) const;
  StallReport survey() const;
  std::optional<std::vector<PeStatus>> snapshot_if_all_wait();

  bool covers(const Watchdog& other) const;
  bool speaks_for_process() const;
  bool may_report(const std::vector<Wait>& waits) const;
  // Whether a failure that has been declared is about to end these waits of the process.
  bool is_failure_ending(const std::vector<Wait>& waits) const;
  // Of a world that spans nodes, only the root monitor has all the statuses.
  bool sees_all() const;

  World& world_;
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
