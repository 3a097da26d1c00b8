#include "core/world.h"

#include <numeric>

#include "base/cancellation.h"
#include "base/log.h"
#include "base/text.h"
#include "bootstrap/interface.h"

namespace sundog {
namespace {

// A call to a dead peer may fail a moment before the rendezvous says which peer has died.
constexpr std::chrono::milliseconds kTimeToLearnTheCause(200);

Network::Options network_options(const World& world) {
  const Settings& settings = world.settings();
  Network::Options options{.pe = world.pe(), .size = world.size(), .token = world.id()};
  options.silence = settings.link_timeout.value_or(std::chrono::milliseconds(0));
  options.within_node = !world.domains().spans();
  if (options.within_node) return options;
  options.rdma_ports = world.peers().rdma_ports;
  options.interface = bootstrap::choose_interface(settings.interface).name;
  options.key = world.key();
  options.encrypts = settings.encrypts;
  options.gpu_direct = settings.gpu_direct;
  if (settings.verbose && world.pe() == 0 && world.network() == nullptr) {
    narrate(!options.rdma_ports.empty()
                ? "nodes talk by RDMA, on " + joined(options.rdma_ports, ", ")
                : fmt::format("nodes talk by {} TCP, on {}",
                              options.encrypts ? "encrypted" : "plain", options.interface));
  }
  return options;
}

}  // namespace

World::World(Options options, Backends backends)
    : settings_(options.settings),
      key_(bootstrap::key_of(options.unique_id, settings_.key)),
      backends_(std::move(backends)),
      peers_{options.pe, options.size, options.noun},
      monitor_(peers_, settings_, options.is_job, std::move(options.on_failure)),
      cpu_{.hooks = &monitor_, .reduce_loop = backends_.reduce_loop},
      out_of_band_(monitor_, settings_.start_timeout) {
  try {
    start(options);
  } catch (const Error& error) {
    if (error.cause() == Cause::kPeer) startup_.check(kTimeToLearnTheCause);
    startup_.give_up(error.what());
    throw;
  }
}

void World::start(const Options& options) {
  const CancellationScope scope([&] { startup_.check(); });
  const auto timeout = settings_.start_timeout;
  Addresses addresses;
  {
    const auto record = monitor_.record_wait(arch::kAnyPe, Monitor::Clock::now());
    Discovery found = discover_peers(peers_, options.unique_id, out_of_band_.address(), settings_);
    startup_ = std::move(found.startup);
    out_of_band_.introduce(std::move(found.fd_channels));
    cores_for_each_pe_ = found.cores_for_each;
    cpu_.crowded = cores_for_each_pe_ == 0;
    if (std::ssize(domains().neighbours()) > coll::scratch::kMaxMembers ||
        size() > coll::kMaxTeamSize) {
      fail(Cause::kArgument, "{} {}s are too many; run at most {}, and {} on one machine", size(),
           peers_.noun, coll::kMaxTeamSize, coll::scratch::kMaxMembers);
    }
    if (domains().spans()) {
      addresses = open_network(network_, [&](const std::string& entry) {
        return bootstrap::allgather(options.unique_id, pe(), size(), entry, timeout, peers_.noun,
                                    settings_.key);
      });
    }
  }
  monitor_.set_start_deadline(Monitor::Clock::now() + timeout);
  std::vector<int> pes(size());
  std::iota(pes.begin(), pes.end(), 0);
  team_ = std::make_unique<Team>(*this, pes, 0);
  if (options.is_job) host_scratch_pool_ = std::make_unique<HostScratchPool>(*team_);
  status_memory_ = backends_.host_memory->reserve_findable(*team_, StatusTable::bytes_for(size()),
                                                           StatusSlot::kFileName);
  monitor_.open_table(status_memory_->slot(0));
  if (domains().spans()) monitor_.connect(*network_, std::move(addresses));
  watchdog_thread_ = monitor_.start();
  team_->synchronize();  // from here on the watchdogs see a death
  startup_.finish();
  // The process that serves the rendezvous must not end while a peer would take that for a death.
  team_->synchronize();
  monitor_.set_start_deadline(Monitor::Clock::time_point::max());
}

// The network must be done with this PE's memory and GPU before they go, and threads that work for
// kernels must end. What this PE sent must arrive before any news that it has left.
World::~World() {
  monitor_.leave_networks();
  watchdog_thread_ = {};
  monitor_.cancel_waits();
}

// An entry is "+" and an address, or "-" and why its PE has none: then all can fail at once, and
// for that reason.
World::Addresses World::open_network(
    std::unique_ptr<Network>& network,
    const std::function<Addresses(const std::string&)>& allgather) {
  std::string entry;
  try {
    network = backends_.open_network(network_options(*this), cpu_, remote_access_);
    entry = '+' + network->address();
  } catch (const Error& error) {
    entry = '-' + std::string(error.what());
  }
  Addresses entries = allgather(entry);
  for (int peer = 0; peer < size(); peer++) {
    if (entries[peer].starts_with('-')) {
      fail(Cause::kSystem, "{} cannot use the network that this job needs: {}",
           peers_.name_of(peer), entries[peer].substr(1));
    }
    entries[peer].erase(0, 1);
  }
  return entries;
}

Network& World::require_network() {
  if (network() == nullptr) {
    Addresses addresses = open_network(
        network_, [&](const std::string& entry) { return team_->allgather_text(entry); });
    monitor_.connect(*network_, std::move(addresses));
  }
  return *network_;
}

Network& World::add_data_network() {
  std::unique_ptr<Network>& added = data_networks_.emplace_back();
  Addresses addresses =
      open_network(added, [&](const std::string& entry) { return team_->allgather_text(entry); });
  monitor_.connect_data_network(*added, std::move(addresses));
  return *added;
}

void World::attach(std::unique_ptr<Gpu> gpu) {
  owned_gpu_ = std::move(gpu);
  gpu_.store(owned_gpu_.get(), std::memory_order_release);
  monitor_.attach(*owned_gpu_);
  // In the order of their ids, which is the same on every PE, so that no two wait for each other.
  const std::lock_guard lock(teams_mutex_);
  for (const auto& [id, team] : teams_) team->adopt_gpu(*owned_gpu_);
}

void World::enrol(std::uint64_t id, Team* team) {
  const std::lock_guard lock(teams_mutex_);
  if (team == nullptr) {
    teams_.erase(id);
  } else if (!teams_.emplace(id, team).second) {
    fail(Cause::kUsage, "a team with id {} exists already; get a new id for each team", id);
  }
}

}  // namespace sundog
