#include "core/world.h"

#include <sys/mman.h>

#include <algorithm>
#include <future>
#include <numeric>

#include "base/cancellation.h"
#include "base/detached.h"
#include "base/error.h"
#include "base/threads.h"
#include "monitor/describe.h"
#include "sundog/arch/wait.h"

namespace sundog {
namespace {

// A message names its peer in 15 bits.
constexpr int kMaxPes = INT16_MAX;

// A PE may stumble over a dead peer a moment before the rendezvous says which one that is.
constexpr std::chrono::milliseconds kTimeToLearnTheCause(200);

// Signals sent to the process must reach the program's threads, not ours.
template <class Body>
std::jthread thread_without_signals(Body body) {
  const SignalsBlocked blocked;
  return std::jthread(std::move(body));
}

const char* words_for(Presence departure) {
  if (departure == Presence::kAborted) return "it aborted its communicator";
  return departure == Presence::kExited ? "it exited with status 0"
                                        : "it finalized, or destroyed its communicator, or exited";
}

}  // namespace

World::World(Options options, Means means)
    : options_(std::move(options)),
      means_(std::move(means)),
      cpu_{.hooks = this, .reduce_loop = means_.reduce_loop} {
  try {
    start();
  } catch (const Error& error) {
    if (error.cause() == Cause::kPeer) peers_.monitor.check(kTimeToLearnTheCause);
    peers_.monitor.give_up(error.what());
    throw;
  }
}

void World::start() {
  const CancellationScope scope([&] { peers_.monitor.check(); });
  Addresses addresses;
  {
    const auto record = record_wait(arch::kAnyPe, std::chrono::steady_clock::now());
    const auto timeout = settings().start_timeout;
    peers_ = PeerTable::gather(options_.unique_id, pe(), size(), fd_channel_.address(), timeout);
    cpu_.crowded = peers_.is_crowded;
    if (std::ssize(domains().neighbours()) > coll::scratch::kMaxMembers || size() > kMaxPes) {
      sundog::fail(Cause::kArgument, "{} {}s are too many; run at most {}, and {} on one machine",
                   size(), noun(), kMaxPes, coll::scratch::kMaxMembers);
    }
    if (domains().spans()) {
      addresses = open_network([&](const std::string& entry) {
        return bootstrap::allgather(options_.unique_id, pe(), size(), entry, timeout);
      });
    }
  }
  start_deadline_ = std::chrono::steady_clock::now() + settings().start_timeout;
  std::vector<int> pes(size());
  std::iota(pes.begin(), pes.end(), 0);
  team_ = std::make_unique<Team>(*this, pes, 0);
  if (options_.splits_teams) host_scratch_pool_ = std::make_unique<HostScratchPool>(*team_);
  status_table_ = std::make_unique<StatusTable>(*team_, *means_.host_memory);
  if (domains().spans()) start_network(std::move(addresses));
  start_watching();
  team_->synchronize();  // from here on the watchdogs see a death
  peers_.monitor.finish();
  // The process that serves the rendezvous must not end while a peer would take that for a death.
  team_->synchronize();
  start_deadline_ = std::chrono::steady_clock::time_point::max();
}

void World::start_watching() {
  watchdog_ = std::make_unique<Watchdog>(*this);
  std::promise<void> checked_in;
  std::future<void> is_watched = checked_in.get_future();
  watcher_ = thread_without_signals(
      [this, checked_in = std::move(checked_in)](const std::stop_token& stop) mutable {
        const OwnThread mark("sentry");
        watchdog_->post();
        status_table_->check_in();
        checked_in.set_value();
        watch(stop);
        status_table_->check_out();
      });
  is_watched.wait();
}

// The network must be done with this PE's memory and GPU before they go, and threads that work for
// kernels must end. What this PE sent must arrive before any news that it has left.
World::~World() {
  if (Network* open = network()) open->leave();
  watcher_ = {};
  is_abandoned_ = true;
}

// A card is an address, or says why its PE has none: then all can fail at once, and for that
// reason.
World::Addresses World::open_network(
    const std::function<Addresses(const std::string&)>& allgather) {
  std::string entry;
  try {
    owned_control_plane_ = std::make_unique<ControlPlane>(*this, means_.open_network);
    entry = '+' + owned_control_plane_->network().address();
  } catch (const Error& error) {
    entry = '-' + std::string(error.what());
  }
  Addresses entries = allgather(entry);
  for (int peer = 0; peer < size(); peer++) {
    if (entries[peer].starts_with('-')) {
      sundog::fail(Cause::kSystem, "{} cannot use the network that this job needs: {}",
                   name_of(peer), entries[peer].substr(1));
    }
    entries[peer].erase(0, 1);
  }
  return entries;
}

void World::start_network(Addresses addresses) {
  owned_control_plane_->network().introduce(std::move(addresses));
  control_plane_.store(owned_control_plane_.get(), std::memory_order_release);
}

Network& World::require_network() {
  if (network() == nullptr) {
    start_network(
        open_network([&](const std::string& entry) { return team_->allgather_text(entry); }));
  }
  return *network();
}

std::string World::name_of(int pe) const { return fmt::format("{} {}", options_.noun, pe); }

std::optional<int> World::only_pe_of(std::uint64_t process) const {
  const std::vector<std::uint64_t>& all = peers_.processes;
  if (std::ranges::count(all, process) != 1) return std::nullopt;
  return static_cast<int>(std::ranges::find(all, process) - all.begin());
}

void World::attach(std::unique_ptr<Gpu> gpu) {
  owned_gpu_ = std::move(gpu);
  gpu_.store(owned_gpu_.get(), std::memory_order_release);
  // In the order of their ids, which is the same on every PE, so that no two wait for each other.
  const std::lock_guard lock(teams_mutex_);
  for (const auto& [id, team] : teams_) team->adopt_gpu(*owned_gpu_);
}

void World::enrol(std::uint64_t id, Team* team) {
  const std::lock_guard lock(teams_mutex_);
  if (team != nullptr) {
    if (!teams_.emplace(id, team).second) {
      sundog::fail(Cause::kUsage, "a team with id {} exists already; get a new id for each team",
                   id);
    }
  } else {
    teams_.erase(id);
  }
}

void World::send(int pe, std::uint64_t tag, const Descriptor& descriptor) const {
  bootstrap::FdChannel::send(peers_.fd_channels[domains().slot_of(pe)], tag, descriptor.get());
}

Descriptor World::receive(int pe, std::uint64_t tag) {
  arch::Cpu unhurried = cpu_;
  unhurried.crowded = true;  // each look blocks for a while, so there is no point in spinning
  Descriptor descriptor;
  arch::wait(unhurried, pe, [&] {
    descriptor = fd_channel_.receive(tag, Watchdog::kInterval);
    return static_cast<bool>(descriptor);
  });
  return descriptor;
}

void World::send_out_of_band(int pe, std::uint64_t tag, std::string_view message) const {
  if (!domains().maps(pe)) {
    network()->watch(pe);
    return control_plane()->send_out_of_band(pe, tag, message);
  }
  const Descriptor file(check_errno(memfd_create("sundog", MFD_CLOEXEC), "create shared memory"));
  check_errno(write(file.get(), message.data(), message.size()), "write shared memory");
  send(pe, tag, file);
}

std::optional<std::string> World::await_out_of_band(int pe, std::uint64_t tag) {
  if (!domains().maps(pe)) network()->watch(pe);
  const auto deadline = bootstrap::deadline_after(settings().start_timeout);
  do {
    constexpr auto kPatience = CancellationScope::kInterval;
    auto message = domains().maps(pe) ? await_on_node(tag, kPatience)
                                      : control_plane()->await_out_of_band(tag, kPatience);
    if (message) return message;
    CancellationScope::poll();
  } while (bootstrap::Clock::now() < deadline);
  return std::nullopt;
}

std::optional<std::string> World::await_on_node(std::uint64_t tag,
                                                std::chrono::milliseconds patience) {
  const Descriptor file = fd_channel_.receive(tag, patience);
  if (!file) return std::nullopt;
  std::string message(check_errno(lseek(file.get(), 0, SEEK_END), "read shared memory"), '\0');
  check_errno(pread(file.get(), message.data(), message.size(), 0), "read shared memory");
  return message;
}

Failure World::failure_of(std::string_view call, const std::exception& error) const {
  const auto* ours = dynamic_cast<const Error*>(&error);
  return {.message = fmt::format("{}: {}: {}", name_of(pe()), call, error.what()),
          .cause = ours != nullptr ? ours->cause() : Cause::kSystem};
}

bool World::declare(Failure failure) {
  ControlPlane* const between_nodes = domains().spans() ? control_plane() : nullptr;
  if (status_table_->failure() ||
      (between_nodes != nullptr && between_nodes->report_failure(failure))) {
    return false;
  }
  if (failure.culprit >= 0) failure.message += watchdog_->describe_waits(failure.culprit);
  const bool is_ours = status_table_->declare(failure);
  if (between_nodes != nullptr) between_nodes->spread_failure(/*insists=*/is_ours);
  return is_ours;
}

void World::suspect(Failure failure) {
  if (is_revoked_ && failure.kind == Failure::Kind::kError) return;  // a call that was cut short
  const std::lock_guard lock(suspicion_mutex_);
  if (!suspicion_) suspicion_ = std::move(failure);
  suspicion_came_.notify_all();
}

bool World::is_news(const Failure& failure) const {
  if (failure.kind != Failure::Kind::kQuit) return failure.kind != Failure::Kind::kExit;
  return std::ranges::count(status_table_->statuses(), Presence::kPresent, &PeStatus::presence) > 0;
}

std::optional<World::DecidedFailure> World::examine() {
  bool is_ours = false;
  const Gpu* gpu = this->gpu();
  if (const auto report = gpu != nullptr ? gpu->report() : std::nullopt) {
    Failure failure = failure_of(report->call, describe(report->fault, noun(), pe()));
    if (report->fault.problem == arch::Problem::kGlobalExit) {
      failure.kind = Failure::Kind::kExit;
      failure.status = static_cast<int>(report->fault.values[0]);
    }
    is_ours = declare(failure);
  }
  if (auto failure = status_table_->failure()) return DecidedFailure{std::move(*failure), is_ours};
  return std::nullopt;
}

void World::watch(const std::stop_token& stop) {
  bool has_failed = false;
  for (;;) {
    std::optional<Failure> trouble;
    {
      std::unique_lock lock(suspicion_mutex_);
      suspicion_came_.wait_for(lock, stop, Watchdog::kInterval,
                               [&] { return suspicion_.has_value(); });
      trouble.swap(suspicion_);
    }
    if (stop.stop_requested()) return;
    if (!has_failed && !is_abandoned_) {
      if (!trouble) trouble = watchdog_->poll();
      const bool is_ours = trouble && declare(*trouble);
      if (const std::optional<DecidedFailure> decided = examine()) {
        has_failed = true;
        if (domains().spans()) control_plane()->spread_failure();
        if (decided->failure.kind == Failure::Kind::kDeadlock) watchdog_->spread(decided->failure);
        if (options_.on_failure) {
          options_.on_failure(*this, decided->failure, decided->is_ours || is_ours);
        }
      }
    }
    watchdog_->post();
    // Again and again, as work that was already queued may come to wait only later.
    Gpu* gpu = this->gpu();
    if (gpu != nullptr && (has_failed || is_abandoned_ || is_revoked_)) gpu->abort();
  }
}

void World::abandon() {
  is_abandoned_ = true;
  if (Gpu* gpu = this->gpu()) gpu->abort();
  status_table_->leave(Presence::kAborted);
}

void World::revoke() {
  is_revoked_ = true;
  if (Gpu* gpu = this->gpu()) gpu->abort();
}

void World::check() const {
  if (const auto failure = status_table_ ? status_table_->failure() : std::nullopt) {
    throw Error(failure->cause, failure->message);
  }
  if (is_abandoned_) throw Error(Cause::kUsage, "the call was cut short by an abort");
}

// A waiting thread serves the network, which saves waking the network's own.
bool World::has_gone(int pe) const {
  if (Network* open = network()) open->poll();
  check();
  if (is_revoked_ && !current_activity().outlasts_revocation) {
    throw Error(Cause::kUsage, "the call was cut short, as its communicator was revoked");
  }
  CancellationScope::poll();
  if (pe == arch::kAnyPe) return false;
  return (status_table_ && status_table_->has_left(pe)) ||
         std::chrono::steady_clock::now() > start_deadline_;
}

Wait World::wait_for(int pe, std::chrono::steady_clock::time_point since) const {
  Wait wait;
  wait.world = id();
  wait.pe = options_.pe;
  wait.awaited = pe;
  wait.awaited_process = pe != arch::kAnyPe ? process_of(pe) : 0;
  wait.noun = noun();
  wait.since = since;
  return wait;
}

std::unique_ptr<arch::WaitRecord> World::record_wait(
    int pe, std::chrono::steady_clock::time_point since) const {
  return list_wait(wait_for(pe, since));
}

std::string World::absence_of(int pe) const {
  if (!watchdog_ || !status_table_->has_left(pe)) {
    return fmt::format(
        "{} has ended, or has stopped, during start-up; look for the cause in its output",
        name_of(pe));
  }
  if (status_table_->presence_of(pe) == Presence::kUnreachable) {
    return fmt::format(
        "{} on {} cannot be reached from {} ({}); if it has not ended, choose a network that joins "
        "them with SUNDOG_INTERFACE, and let it through any firewall",
        name_of(pe), node_of(pe), node_of(this->pe()), control_plane()->why_unreachable(pe));
  }
  return fmt::format(
      "{} has ended without doing its part in a call ({}); every member must make each collective "
      "call, and each receive needs its send{}",
      name_of(pe), words_for(status_table_->presence_of(pe)), watchdog_->describe_waits(pe));
}

std::string World::death_of(int pe) const {
  return fmt::format("{} has died: it crashed or was killed; look for the cause in its output{}",
                     name_of(pe), domains().maps(pe) ? "" : ", on " + node_of(pe));
}

std::optional<std::string> World::find_loss_among(std::span<const int> pes) const {
  auto lost = std::ranges::find_if(pes, [&](int pe) { return status_table_->has_died(pe); });
  const bool has_died = lost != pes.end();
  if (!has_died) {
    lost = std::ranges::find(pes, Presence::kUnreachable,
                             [&](int pe) { return status_table_->presence_of(pe); });
  }
  if (lost == pes.end()) return std::nullopt;
  for (const int other : pe() == pes[0] ? pes : std::span<const int>()) {
    if (!domains().maps(other)) control_plane()->report_loss(other, *lost);
  }
  return has_died ? death_of(*lost) : absence_of(*lost);
}

void World::fail_for_absence(int pe) const {
  const std::string message = absence_of(pe);
  check();
  throw Error(Cause::kPeer, message);
}

void World::fail(const arch::Fault& fault) const { throw describe(fault, options_.noun, pe()); }

}  // namespace sundog
