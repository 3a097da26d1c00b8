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
#include "bootstrap/fd_channel.h"
#include "bootstrap/rendezvous.h"
#include "core/control_plane.h"
#include "core/gpu.h"
#include "core/peer_table.h"
#include "core/status_table.h"
#include "core/team.h"
#include "core/watchdog.h"
#include "net/segment_registry.h"
#include "sundog/arch/cpu.h"

namespace sundog {

// PEs that started together. It is an ordinary object: a process may hold several, and threads of
// one process may be the PEs of one.
class World final : private arch::WaitHooks {
 public:
  struct Options {
    bootstrap::UniqueId unique_id;
    int pe = 0;
    int size = 1;
    Settings settings = {};
    const char* noun = "PE";  // what messages call one
    // Called once, on the watching thread, when the world fails. `is_ours` says that this PE found
    // the failure there, so that nobody has reported it yet.
    std::function<void(World&, const Failure&, bool is_ours)> on_failure = {};
    bool splits_teams = true;  // if not, no scratch is kept ready for that
  };

  // What the layers below the faces provide.
  struct Means {
    std::unique_ptr<SharedMemory> host_memory;
    arch::ReduceLoop reduce_loop;
    Network::Factory open_network;
  };

  // Collective.
  World(Options options, Means means);
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  int pe() const { return options_.pe; }
  int size() const { return options_.size; }
  const Settings& settings() const { return options_.settings; }
  const arch::Cpu& cpu() const { return cpu_; }
  Team& team() const { return *team_; }
  StatusTable& status_table() const { return *status_table_; }
  Memory& host_memory() const { return *means_.host_memory; }

  // Which PEs are on this node, and the name of a PE's.
  const Domains& domains() const { return peers_.domains; }
  const std::string& node_of(int pe) const { return peers_.node_names[domains().domain_of(pe)]; }

  // Null unless the world spans nodes, or has called require_network(), which is collective.
  ControlPlane* control_plane() const { return control_plane_.load(std::memory_order_acquire); }
  Network* network() const {
    return control_plane() != nullptr ? &control_plane()->network() : nullptr;
  }
  Network& require_network();
  SegmentRegistry& segments() { return segments_; }

  // The same on all its PEs, and unlike any other world's.
  std::uint64_t id() const { return peers_.id; }
  // As this_process() names it.
  std::uint64_t process_of(int pe) const { return peers_.processes[pe]; }
  std::optional<int> only_pe_of(std::uint64_t process) const;

  const char* noun() const { return options_.noun; }
  // "PE 2"
  std::string name_of(int pe) const;

  // A wait of this PE for another, which may be arch::kAnyPe.
  Wait wait_for(int pe, std::chrono::steady_clock::time_point since) const;
  // The message for a PE that has left while others wait for it.
  std::string absence_of(int pe) const;
  std::string death_of(int pe) const;

  // Says which of `pes` has died or cannot be reached. Unlike the world's failure, this still works
  // after an earlier loss. The first of them also tells the others, which may have no link to it.
  std::optional<std::string> find_loss_among(std::span<const int> pes) const;

  // Null until attach().
  Gpu* gpu() const { return gpu_.load(std::memory_order_acquire); }

  // Collective. Gives this PE a GPU, and every team that exists its scratch there.
  void attach(std::unique_ptr<Gpu> gpu);

  // Passes a descriptor to a PE of this node, which asks for it by its tag.
  void send(int pe, std::uint64_t tag, const Descriptor& descriptor) const;
  Descriptor receive(int pe, std::uint64_t tag);

  // Passes a few bytes to any PE, even after a failure. Nothing is returned if none come in time.
  void send_out_of_band(int pe, std::uint64_t tag, std::string_view message) const;
  std::optional<std::string> await_out_of_band(int pe, std::uint64_t tag);

  // "PE 2: call: what went wrong"
  Failure failure_of(std::string_view call, const std::exception& error) const;
  // Returns whether this failure is the world's first, and this PE is the one to report it.
  bool declare(Failure failure);
  // Has the watching thread do so, for a thread that must not wait or has no caller to tell.
  void suspect(Failure failure);
  // Whether a failure needs a message. When all PEs exit together there is nothing to explain.
  bool is_news(const Failure& failure) const;

  // The world's failure, which is first declared if a kernel has reported one.
  struct DecidedFailure {
    Failure failure;
    bool is_ours;
  };
  std::optional<DecidedFailure> examine();

  // Leaves the world in mid-call, from any thread. This PE's waits end, on the GPU too, and so do
  // those of peers that still need it.
  void abandon();

  // Ends this PE's waits for good, on the GPU too, but the PE stays and its peers learn nothing.
  // The teams are then out of step. An Activity that outlasts this may still make and use a new
  // one.
  void revoke();
  bool is_revoked() const { return is_revoked_; }

  // Throws if the world has failed, or has been abandoned.
  void check() const;

 private:
  friend class HierarchicalCollective;
  friend class Team;
  Network& unstarted_network() const { return owned_control_plane_->network(); }
  void enrol(std::uint64_t id, Team* team);

  bool has_gone(int pe) const override;
  std::unique_ptr<arch::WaitRecord> record_wait(
      int pe, std::chrono::steady_clock::time_point since) const override;
  [[noreturn]] void fail_for_absence(int pe) const override;
  [[noreturn]] void fail(const arch::Fault& fault) const override;

  void start();
  void start_watching();
  std::optional<std::string> await_on_node(std::uint64_t tag, std::chrono::milliseconds patience);

  using Addresses = std::vector<std::string>;
  Addresses open_network(const std::function<Addresses(const std::string&)>& allgather);
  void start_network(Addresses addresses);
  void watch(const std::stop_token& stop);

  Options options_;
  Means means_;
  arch::Cpu cpu_;
  bootstrap::FdChannel fd_channel_;
  PeerTable peers_;
  std::chrono::steady_clock::time_point start_deadline_;
  std::atomic<bool> is_abandoned_ = false;
  std::atomic<bool> is_revoked_ = false;

  std::mutex suspicion_mutex_;
  std::condition_variable_any suspicion_came_;
  std::optional<Failure> suspicion_;

  // Each of these is destroyed before those above it, which it may use.
  std::unique_ptr<StatusTable> status_table_;
  SegmentRegistry segments_;
  std::unique_ptr<ControlPlane> owned_control_plane_;
  std::atomic<ControlPlane*> control_plane_ = nullptr;  // for the watching thread, as is `gpu_`
  std::unique_ptr<Gpu> owned_gpu_;
  std::atomic<Gpu*> gpu_ = nullptr;

  std::unique_ptr<HostScratchPool> host_scratch_pool_;  // or null
  std::mutex teams_mutex_;
  std::map<std::uint64_t, Team*> teams_;
  std::unique_ptr<Team> team_;
  std::unique_ptr<Watchdog> watchdog_;
  std::jthread watcher_;  // last, so that it stops first
};

}  // namespace sundog
