// PEs that started together: a SHMEM job, or the ranks of a communicator. A world starts its parts,
// owns them, and ends them in order. It is an ordinary object: a process may hold several, and
// threads of one process may be the PEs of one.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "core/discovery.h"
#include "core/out_of_band.h"
#include "core/remote_access.h"
#include "core/team.h"
#include "monitor/monitor.h"

namespace sundog {

class World {
 public:
  struct Options {
    bootstrap::UniqueId unique_id;
    int pe = 0;
    int size = 1;
    Settings settings = {};
    const char* noun = "PE";  // what messages call one
    Monitor::OnFailure on_failure = {};
    // A SHMEM job keeps scratch ready for splits, and reports stalls for its PEs' communicators
    // too.
    bool is_job = true;
  };

  // What host/ and a transport provide.
  struct Backends {
    std::unique_ptr<SharedMemory> host_memory;
    arch::ReduceLoop reduce_loop;
    Network::Factory open_network;
  };

  // Collective.
  World(Options options, Backends backends);
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  const PeerTable& peers() const { return peers_; }
  int pe() const { return peers_.pe; }
  int size() const { return peers_.size; }
  std::uint64_t id() const { return peers_.id; }
  const Domains& domains() const { return peers_.domains; }

  const Settings& settings() const { return settings_; }
  // What its PEs prove to each other between nodes.
  const std::string& key() const { return key_; }
  const arch::Cpu& cpu() const { return cpu_; }
  // On this machine, rounded down.
  int cores_for_each_pe() const { return cores_for_each_pe_; }
  Team& team() const { return *team_; }
  Memory& host_memory() const { return *backends_.host_memory; }
  Monitor& monitor() const { return monitor_; }
  OutOfBand& out_of_band() { return out_of_band_; }
  RemoteAccess& remote_access() { return remote_access_; }

  // Null unless the world spans nodes, or has called require_network(), which is collective.
  Network* network() const {
    return monitor_.control_plane() != nullptr ? network_.get() : nullptr;
  }
  Network& require_network();
  // Collective. One more, for messages alone, so that another thread has connections of its own.
  Network& add_data_network();

  // Null until attach().
  Gpu* gpu() const { return gpu_.load(std::memory_order_acquire); }
  // Collective. Gives this PE a GPU, and every team that exists its scratch there.
  void attach(std::unique_ptr<Gpu> gpu);
  // Whose memory this PE maps: that of their GPUs if it has one, or else of their hosts.
  const Domains& mapping_domains() const { return gpu() != nullptr ? gpu()->domains() : domains(); }

  // For something that `pe` brings about, perhaps through the network.
  template <class Ready>
  void wait(int pe, Ready ready) const {
    network() != nullptr ? network()->wait(pe, ready) : arch::wait(cpu_, pe, ready);
  }

 private:
  friend class Team;
  // A null team ends the entry.
  void enrol(std::uint64_t id, Team* team);

  void start(const Options& options);
  using Addresses = std::vector<std::string>;
  Addresses open_network(std::unique_ptr<Network>& network,
                         const std::function<Addresses(const std::string&)>& allgather);

  // Each of these is destroyed before those above it, which it may use.
  const Settings settings_;
  const std::string key_;
  Backends backends_;
  PeerTable peers_;
  mutable Monitor monitor_;
  arch::Cpu cpu_;
  int cores_for_each_pe_ = 0;
  OutOfBand out_of_band_;
  bootstrap::StartupMonitor startup_;
  std::unique_ptr<Segment> status_memory_;

  std::atomic<Gpu*> gpu_ = nullptr;  // for the network's thread
  RemoteAccess remote_access_{gpu_};
  std::unique_ptr<Network> network_;
  std::vector<std::unique_ptr<Network>> data_networks_;
  std::unique_ptr<Gpu> owned_gpu_;

  std::unique_ptr<HostScratchPool> host_scratch_pool_;  // or null
  std::mutex teams_mutex_;
  std::map<std::uint64_t, Team*> teams_;
  std::unique_ptr<Team> team_;
  std::jthread watchdog_thread_;
};

}  // namespace sundog
