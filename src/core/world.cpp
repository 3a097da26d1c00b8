#include "core/world.h"

#include <sched.h>

#include <cstring>
#include <future>
#include <numeric>

#include "base/error.h"
#include "boot/detached.h"
#include "boot/node.h"
#include "core/describe.h"
#include "sundog/arch/wait.h"

namespace sundog {
namespace {

constexpr std::chrono::milliseconds kWatchInterval(40);

// Signals sent to the process must reach the program's threads, not ours.
template <class Body>
std::jthread thread_without_signals(Body body) {
  const boot::SignalsBlocked blocked;
  return std::jthread(std::move(body));
}

std::string absence_of(const std::string& name) {
  return name +
         " has ended without doing its part in this call; every member must make each "
         "collective call, and each receive needs its send";
}

}  // namespace

World::World(Options options, std::unique_ptr<Memory> host_memory, arch::ReduceLoop reduce_loop)
    : options_(std::move(options)),
      host_memory_(std::move(host_memory)),
      cpu_{.overseer = this, .reduce_loop = reduce_loop} {
  if (size() > coll::scratch::kMaxMembers) {
    sundog::fail(Cause::kArgument, "{} {}s are too many for one machine; run at most {}", size(),
                 options_.noun, coll::scratch::kMaxMembers);
  }
  meet();
  start_deadline_ = std::chrono::steady_clock::now() + settings().start_timeout;
  std::vector<int> pes(size());
  std::iota(pes.begin(), pes.end(), 0);
  team_ = std::make_unique<Team>(*this, pes, 0);
  health_ = std::make_unique<Health>(*team_, *host_memory_);

  std::promise<void> checked_in;
  std::future<void> is_watched = checked_in.get_future();
  watcher_ = thread_without_signals(
      [this, checked_in = std::move(checked_in)](const std::stop_token& stop) mutable {
        health_->check_in();
        checked_in.set_value();
        watch(stop);
        health_->check_out();
      });
  is_watched.wait();
  team_->synchronize();
  start_deadline_ = std::chrono::steady_clock::time_point::max();  // from here on a death is seen
}

World::~World() = default;

// A card holds the CPUs that a PE may run on, its node, then its address.
void World::meet() {
  cpu_set_t cpus{};
  sched_getaffinity(0, sizeof cpus, &cpus);
  const boot::Node here = boot::this_node();
  const std::string card = std::string(reinterpret_cast<const char*>(&cpus), sizeof cpus) +
                           std::string(reinterpret_cast<const char*>(&here), sizeof here) +
                           courier_.address();
  std::vector<std::string> cards{card};
  if (size() > 1) cards = boot::meet(options_.ticket, pe(), size(), card, settings().start_timeout);

  for (const std::string& theirs : cards) {
    cpu_set_t allowed;
    std::memcpy(&allowed, theirs.data(), sizeof allowed);
    CPU_OR(&cpus, &cpus, &allowed);
    boot::Node node;
    std::memcpy(&node, theirs.data() + sizeof allowed, sizeof node);
    if (node != here) {
      sundog::fail(Cause::kUsage,
                   "the {}s of this job are on several nodes ({} and {}), which Sundog does not "
                   "support yet; start them all on one",
                   options_.noun, here.name(), node.name());
    }
    addresses_.push_back(theirs.substr(sizeof allowed + sizeof node));
  }
  cpu_.crowded = size() > CPU_COUNT(&cpus);
}

std::string World::name_of(int pe) const { return fmt::format("{} {}", options_.noun, pe); }

void World::attach(std::unique_ptr<Executor> executor) {
  owned_executor_ = std::move(executor);
  executor_.store(owned_executor_.get(), std::memory_order_release);
  // In the order of their ids, which is the same on every PE, so that no two wait for each other.
  const std::lock_guard lock(teams_mutex_);
  for (const auto& [id, team] : teams_) team->gpu_ = owned_executor_->adopt(*team);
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
  boot::Courier::send(addresses_[pe], tag, descriptor.get());
}

Descriptor World::receive(int pe, std::uint64_t tag) {
  arch::Cpu unhurried = cpu_;
  unhurried.crowded = true;  // each look blocks for a while, so there is no point in spinning
  Descriptor descriptor;
  arch::wait(unhurried, pe, [&] {
    descriptor = courier_.receive(tag, kWatchInterval);
    return static_cast<bool>(descriptor);
  });
  return descriptor;
}

std::optional<World::Verdict> World::examine() {
  bool is_ours = false;
  const Executor* gpu = executor();
  if (const auto report = gpu != nullptr ? gpu->report() : std::nullopt) {
    const Error error = describe(report->fault, options_.noun, pe());
    Failure failure{.message = fmt::format("{}: {}: {}", name_of(pe()), report->call, error.what()),
                    .cause = error.cause()};
    if (report->fault.problem == arch::Problem::kGlobalExit) {
      failure.kind = Failure::Kind::kExit;
      failure.status = static_cast<int>(report->fault.values[0]);
    }
    is_ours = health_->declare(failure);
  }
  if (auto failure = health_->failure()) return Verdict{std::move(*failure), is_ours};
  return std::nullopt;
}

void World::watch(const std::stop_token& stop) {
  std::mutex mutex;
  std::condition_variable_any stopped;
  std::unique_lock lock(mutex);
  const auto is_stopped = [&] { return stop.stop_requested(); };
  bool has_failed = false;
  while (!stopped.wait_for(lock, stop, kWatchInterval, is_stopped)) {
    if (!has_failed && !is_abandoned_) {
      const std::optional<Failure> trouble = look_for_trouble();
      const bool is_ours = trouble && health_->declare(*trouble);
      const std::optional<Verdict> verdict = examine();
      has_failed = verdict.has_value();
      if (has_failed && options_.on_failure)
        options_.on_failure(*this, verdict->failure, verdict->is_ours || is_ours);
    }
    // Again and again, as work that was already queued may come to wait only later.
    if (Executor* gpu = executor(); gpu != nullptr && (has_failed || is_abandoned_)) gpu->abort();
  }
}

std::optional<Failure> World::look_for_trouble() {
  if (const std::optional<int> dead = health_->find_dead_neighbour()) {
    return Failure{
        Failure::Kind::kDeath, 1,
        fmt::format("{}: {} has died: it crashed or was killed; look for the cause in its output",
                    name_of(pe()), name_of(*dead))};
  }
  Executor* gpu = executor();
  const auto has_left = [&](int peer) { return peer != pe() && health_->has_left(peer); };
  if (gpu == nullptr || !health_->has_anyone_left()) return std::nullopt;
  gpu->stop_holding_streams();
  // A peer may answer and then leave, so one look is not enough.
  for (const int peer : gpu->take_awaited_pes()) {
    if (has_left(peer) && ++vain_looks_[peer] == 3) {
      return Failure{.message =
                         fmt::format("{}: a kernel: {}", name_of(pe()), absence_of(name_of(peer)))};
    }
  }
  return std::nullopt;
}

void World::abandon() {
  is_abandoned_ = true;
  if (Executor* gpu = executor()) gpu->abort();
  health_->leave();
}

void World::check() const {
  if (const auto failure = health_ ? health_->failure() : std::nullopt) {
    throw Error(failure->cause, failure->message);
  }
  if (is_abandoned_) throw Error(Cause::kUsage, "the call was cut short by an abort");
}

bool World::has_gone(int pe) const {
  check();
  if (pe == arch::kAnyPe) return false;
  return (health_ && health_->has_left(pe)) || std::chrono::steady_clock::now() > start_deadline_;
}

void World::fail_for_absence(int pe) const {
  check();
  throw Error(Cause::kPeer, absence_of(name_of(pe)));
}

void World::fail(const arch::Fault& fault) const { throw describe(fault, options_.noun, pe()); }

}  // namespace sundog
