#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/settings.h"
#include "boot/courier.h"
#include "boot/rendezvous.h"
#include "core/executor.h"
#include "core/health.h"
#include "core/sentry.h"
#include "core/team.h"
#include "sundog/arch/cpu.h"

namespace sundog {

// PEs that started together. It is an ordinary object: a process may hold several, and threads of
// one process may be the PEs of one.
class World final : private arch::Overseer {
 public:
  struct Options {
    boot::Ticket ticket;
    int pe = 0;
    int size = 1;
    Settings settings = {};
    const char* noun = "PE";  // what messages call one
    // Called once, on the watching thread, when the world fails. `is_ours` says that this PE found
    // the failure there, so that nobody has reported it yet.
    std::function<void(World&, const Failure&, bool is_ours)> on_failure = {};
  };

  // Collective.
  World(Options options, std::unique_ptr<Memory> host_memory, arch::ReduceLoop reduce_loop);
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  int pe() const { return options_.pe; }
  int size() const { return options_.size; }
  const Settings& settings() const { return options_.settings; }
  const arch::Cpu& cpu() const { return cpu_; }
  Team& team() const { return *team_; }
  Health& health() const { return *health_; }
  Memory& host_memory() const { return *host_memory_; }

  // The same on all its PEs, and unlike any other world's.
  std::uint64_t id() const { return id_; }
  // As this_process() names it.
  std::uint64_t process_of(int pe) const { return processes_[pe]; }
  std::optional<int> only_pe_of(std::uint64_t process) const;

  const char* noun() const { return options_.noun; }
  // "PE 2"
  std::string name_of(int pe) const;

  // A wait of this PE for another, which may be arch::kAnyPe.
  Wait wait_for(int pe, std::chrono::steady_clock::time_point since) const;
  // As Sentry's.
  std::string aftermath(int culprit) const { return sentry_ ? sentry_->aftermath(culprit) : ""; }
  // The message for a PE that has left while others wait for it.
  std::string absence_of(int pe) const;

  // Null until attach().
  Executor* executor() const { return executor_.load(std::memory_order_acquire); }

  // Collective. Gives this PE a GPU, and every team that exists its scratch there.
  void attach(std::unique_ptr<Executor> executor);

  // Passes a descriptor to a peer, which asks for it by its tag.
  void send(int pe, std::uint64_t tag, const Descriptor& descriptor) const;
  Descriptor receive(int pe, std::uint64_t tag);
  // The same from any PE, even after a failure. It is empty if none comes in time.
  Descriptor salvage(std::uint64_t tag) { return courier_.receive(tag, settings().start_timeout); }

  // The world's failure, which is first declared if a kernel has reported one.
  struct Verdict {
    Failure failure;
    bool is_ours;
  };
  std::optional<Verdict> examine();

  // Leaves the world in mid-call, from any thread. This PE's waits end, on the GPU too, and so do
  // those of peers that still need it.
  void abandon();

  // Throws if the world has failed, or has been abandoned.
  void check() const;

 private:
  friend class Team;
  void enrol(std::uint64_t id, Team* team);

  bool has_gone(int pe) const override;
  std::unique_ptr<arch::Vigil> record_wait(
      int pe, std::chrono::steady_clock::time_point since) const override;
  [[noreturn]] void fail_for_absence(int pe) const override;
  [[noreturn]] void fail(const arch::Fault& fault) const override;

  void meet();
  void watch(const std::stop_token& stop);

  Options options_;
  std::unique_ptr<Memory> host_memory_;
  arch::Cpu cpu_;
  boot::Courier courier_;
  std::vector<std::string> addresses_;
  std::vector<std::uint64_t> processes_;
  std::uint64_t id_ = 0;
  std::chrono::steady_clock::time_point start_deadline_;

  std::unique_ptr<Executor> owned_executor_;
  std::atomic<Executor*> executor_ = nullptr;  // for the watching thread

  std::atomic<bool> is_abandoned_ = false;

  std::mutex teams_mutex_;
  std::map<std::uint64_t, Team*> teams_;
  std::unique_ptr<Team> team_;
  std::unique_ptr<Health> health_;
  std::unique_ptr<Sentry> sentry_;
  std::jthread watcher_;  // last, so that it stops first
};

}  // namespace sundog
