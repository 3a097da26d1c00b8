#include "core/world.h"

#include <sched.h>

#include <algorithm>
#include <cstring>
#include <future>
#include <numeric>

#include "base/error.h"
#include "base/threads.h"
#include "boot/detached.h"
#include "boot/node.h"
#include "core/describe.h"
#include "sundog/arch/wait.h"

namespace sundog {
namespace {

// What a PE tells the others at start-up. Its courier's address follows.
struct Card {
  cpu_set_t cpus;  // those that it may run on
  boot::Node node;
  std::uint64_t process;
};

// Signals sent to the process must reach the program's threads, not ours.
template <class Body>
std::jthread thread_without_signals(Body body) {
  const boot::SignalsBlocked blocked;
  return std::jthread(std::move(body));
}

const char* words_for(Presence departure) {
  if (departure == Presence::kAborted) return "it aborted its communicator";
  return departure == Presence::kExited ? "it exited with status 0"
                                        : "it finalized or destroyed its end";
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
  sentry_ = std::make_unique<Sentry>(*this);

  std::promise<void> checked_in;
  std::future<void> is_watched = checked_in.get_future();
  watcher_ = thread_without_signals(
      [this, checked_in = std::move(checked_in)](const std::stop_token& stop) mutable {
        const OwnThread mark("sentry");
        sentry_->post();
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

void World::meet() {
  Card mine{.cpus = {}, .node = boot::this_node(), .process = this_process()};
  sched_getaffinity(0, sizeof mine.cpus, &mine.cpus);
  std::vector<std::string> cards{std::string(reinterpret_cast<const char*>(&mine), sizeof mine) +
                                 courier_.address()};
  if (size() > 1) {
    const auto vigil = record_wait(arch::kAnyPe, std::chrono::steady_clock::now());
    cards = boot::meet(options_.ticket, pe(), size(), cards[0], settings().start_timeout);
  }
  id_ = std::hash<std::string>()(cards[0]);

  cpu_set_t cpus{};
  for (const std::string& theirs : cards) {
    Card card;
    std::memcpy(&card, theirs.data(), sizeof card);
    CPU_OR(&cpus, &cpus, &card.cpus);
    if (card.node != mine.node) {
      sundog::fail(Cause::kUsage,
                   "the {}s of this job are on several nodes ({} and {}), which Sundog does not "
                   "support yet; start them all on one",
                   options_.noun, mine.node.name(), card.node.name());
    }
    addresses_.push_back(theirs.substr(sizeof card));
    processes_.push_back(card.process);
  }
  cpu_.crowded = size() > CPU_COUNT(&cpus);
}

std::string World::name_of(int pe) const { return fmt::format("{} {}", options_.noun, pe); }

std::optional<int> World::only_pe_of(std::uint64_t process) const {
  if (std::ranges::count(processes_, process) != 1) return std::nullopt;
  return static_cast<int>(std::ranges::find(processes_, process) - processes_.begin());
}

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
    descriptor = courier_.receive(tag, Sentry::kInterval);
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
  while (!stopped.wait_for(lock, stop, Sentry::kInterval, is_stopped)) {
    if (!has_failed && !is_abandoned_) {
      const bool is_ours = sentry_->patrol();
      if (const std::optional<Verdict> verdict = examine()) {
        has_failed = true;
        if (verdict->failure.kind == Failure::Kind::kDeadlock) sentry_->spread(verdict->failure);
        if (options_.on_failure) {
          options_.on_failure(*this, verdict->failure, verdict->is_ours || is_ours);
        }
      }
    }
    sentry_->post();
    // Again and again, as work that was already queued may come to wait only later.
    if (Executor* gpu = executor(); gpu != nullptr && (has_failed || is_abandoned_)) gpu->abort();
  }
}

void World::abandon() {
  is_abandoned_ = true;
  if (Executor* gpu = executor()) gpu->abort();
  health_->leave(Presence::kAborted);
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

Wait World::wait_for(int pe, std::chrono::steady_clock::time_point since) const {
  Wait wait;
  wait.world = id_;
  wait.pe = options_.pe;
  wait.awaited = pe;
  wait.awaited_process = pe != arch::kAnyPe ? process_of(pe) : 0;
  wait.noun = noun();
  wait.since = since;
  return wait;
}

std::unique_ptr<arch::Vigil> World::record_wait(int pe,
                                                std::chrono::steady_clock::time_point since) const {
  return list_wait(wait_for(pe, since));
}

std::string World::absence_of(int pe) const {
  if (!health_ || !health_->has_left(pe)) {
    return fmt::format(
        "{} has ended, or has stopped, during start-up; look for the cause in its output",
        name_of(pe));
  }
  return fmt::format(
      "{} has ended without doing its part in a call ({}); every member must make each collective "
      "call, and each receive needs its send{}",
      name_of(pe), words_for(health_->presence_of(pe)), aftermath(pe));
}

void World::fail_for_absence(int pe) const {
  const std::string message = absence_of(pe);
  check();
  throw Error(Cause::kPeer, message);
}

void World::fail(const arch::Fault& fault) const { throw describe(fault, options_.noun, pe()); }

}  // namespace sundog
