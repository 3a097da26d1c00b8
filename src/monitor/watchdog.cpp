#include "monitor/watchdog.h"

#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <set>
#include <thread>

#include "base/log.h"
#include "base/per_process.h"
#include "monitor/world_names.h"

namespace sundog {
namespace {

using std::chrono::milliseconds;

// Waits younger than this are not worth a look at the process's threads.
constexpr milliseconds kLeastDeadlockAge(300);

// A GPU that takes turns between processes does not get to every sample.
constexpr milliseconds kGpuWaitMemory(500);

constexpr milliseconds kLongestStreamWait(3000);

// What a PE of another node published before this may be over.
constexpr milliseconds kFreshness(300);

struct Watchdogs {
  std::mutex mutex;
  std::set<const Watchdog*> all;
};

milliseconds age_of(const Wait& wait) {
  return std::chrono::duration_cast<milliseconds>(wait.last_seen - wait.since);
}

const char* manner_of(Presence departure) {
  if (departure == Presence::kAborted) return "it aborted its communicator";
  return departure == Presence::kExited ? "it exited with status 0"
                                        : "it finalized, or destroyed its communicator, or exited";
}

}  // namespace

Watchdog::Watchdog(const PeerTable& peers, const Settings& settings, StatusTable& table,
                   const LateParts& parts, bool is_job)
    : peers_(peers), settings_(settings), table_(table), is_job_(is_job), parts_(parts) {
  const std::set processes(peers.processes.begin(), peers.processes.end());
  processes_.assign(processes.begin(), processes.end());
}

Watchdog::Registration::Registration(const Watchdog& watchdog) : watchdog_(&watchdog) {
  const std::lock_guard lock(per_process<Watchdogs>().mutex);
  per_process<Watchdogs>().all.insert(watchdog_);
}

Watchdog::Registration::~Registration() {
  const std::lock_guard lock(per_process<Watchdogs>().mutex);
  per_process<Watchdogs>().all.erase(watchdog_);
}

std::optional<Failure> Watchdog::poll() {
  sample_gpu_waits();
  if (auto loss = find_lost_pe()) return loss;
  if (peers_.domains.spans()) exchange_statuses();
  const auto stall_time = settings_.stall_time;
  if (!stall_time) return std::nullopt;
  if (auto deadlock = find_deadlock(std::min(*stall_time, kLeastDeadlockAge))) return deadlock;
  report_stall(*stall_time);
  return std::nullopt;
}

void Watchdog::exchange_statuses() const {
  std::vector<int> awaited;
  for (const Wait& wait : waits_of_process()) {
    const bool is_ours = wait.world == peers_.id && wait.pe == peers_.pe;
    if (is_ours && age_of(wait) >= kWatchInterval) awaited.push_back(wait.awaited);
  }
  parts_.control_plane.load()->exchange_statuses(awaited);
}

void Watchdog::publish() const {
  PeStatus status = compose();
  quiescence_.describe(status);
  table_.publish(status);
}

std::string Watchdog::describe_waits(int culprit) const {
  std::this_thread::sleep_for(kWatchInterval * 3 / 2);
  return survey().waits(StallReport::Tense::kPast, culprit);
}

std::string Watchdog::absence_of(int pe) const {
  if (table_.presence_of(pe) == Presence::kUnreachable) {
    return fmt::format(
        "{} on {} cannot be reached from {} ({}); if it has not ended, choose a network that joins "
        "them with SUNDOG_INTERFACE, and let it through any firewall",
        peers_.name_of(pe), peers_.node_of(pe), peers_.node_of(peers_.pe),
        parts_.control_plane.load()->why_unreachable(pe));
  }
  return fmt::format(
      "{} has ended without doing its part in a call ({}); every member must make each collective "
      "call, and each receive needs its send{}",
      peers_.name_of(pe), manner_of(table_.presence_of(pe)), describe_waits(pe));
}

void Watchdog::sample_gpu_waits() {
  GpuMonitor* gpu = parts_.gpu;
  if (gpu == nullptr) return;
  std::vector<Wait> fresh;
  std::set<int> departed;  // several calls that waited for one are still one look
  for (const GpuMonitor::Waiting& seen : gpu->take_waits()) {
    if (seen.pe == peers_.pe) continue;  // for a thread of the host, which says more
    Wait& wait = fresh.emplace_back(wait_of(peers_, seen.pe, seen.since));
    wait.waiter = seen.waiter;
    wait.call = seen.call;
    wait.last_seen = seen.last_seen;
    wait.info = seen.info;
    wait.variable = seen.awaited;
    wait.allocations = parts_.allocations;
    wait.block = seen.block;
    wait.kernel = seen.kernel;
    if (seen.pe >= 0 && table_.has_left(seen.pe)) departed.insert(seen.pe);
  }
  for (const int pe : departed) vain_looks_[pe]++;
  const std::lock_guard lock(per_process<Watchdogs>().mutex);
  if (std::ranges::any_of(fresh, [&](const Wait& wait) { return may_block_peers(wait); })) {
    gpu->stop_holding_streams(/*may_block_peers=*/true);
  }
  std::erase_if(gpu_waits_, [&](const Wait& old) {
    return Clock::now() - old.last_seen > kGpuWaitMemory ||
           std::ranges::any_of(fresh, [&](const Wait& wait) {
             // A team's collectives run in turn, so a later one shows that this has ended.
             const bool is_later = old.info.number != 0 && wait.info.team_id == old.info.team_id &&
                                   wait.info.number > old.info.number;
             return is_later || (wait.call == old.call && wait.awaited == old.awaited &&
                                 wait.variable.variable == old.variable.variable);
           });
  });
  gpu_waits_.insert(gpu_waits_.end(), fresh.begin(), fresh.end());
}

// A stream that waits may hold up other streams' work, which a peer needs. That is likely if all
// the neighbours wait, in every world of this process. But one may also wait where we cannot see
// it.
bool Watchdog::may_block_peers(const Wait& wait) const {
  if (wait.waiter != Waiter::kStream) return false;
  if (age_of(wait) >=
      std::min(kLongestStreamWait, settings_.stall_time.value_or(milliseconds::max()) / 2)) {
    return true;
  }
  return age_of(wait) > kWatchInterval &&
         std::ranges::all_of(per_process<Watchdogs>().all, [](const Watchdog* each) {
           return std::ranges::none_of(each->peers_.domains.neighbours(), [&](int pe) {
             return !each->table_.has_left(pe) && each->table_.status_of(pe).listed().empty();
           });
         });
}

std::optional<Failure> Watchdog::find_lost_pe() {
  if (const std::optional<int> dead = table_.find_dead_neighbour()) return death_of(peers_, *dead);
  GpuMonitor* gpu = parts_.gpu;
  if (gpu == nullptr || !table_.has_anyone_left()) return std::nullopt;
  gpu->stop_holding_streams(/*may_block_peers=*/false);
  for (const auto& [peer, looks] : vain_looks_) {
    // A peer may answer and then leave, so one look is not enough.
    if (looks >= 3) return Failure{.message = absence_of(peer)};
  }
  return std::nullopt;
}

std::optional<Failure> Watchdog::find_deadlock(milliseconds least_age) {
  // Other nodes may not have heard of a departure, and so take a wait for one that nothing can end.
  if (peers_.domains.spans() && table_.has_anyone_left()) return std::nullopt;
  std::vector<Wait> waits = waits_of_threads();
  const bool is_old =
      std::ranges::all_of(waits, [&](const Wait& wait) { return age_of(wait) >= least_age; });
  // Someone who has left this world may still be in another.
  const bool is_whole = !waits.empty() && !table_.has_anyone_left();
  std::vector<GpuMonitor*> gpus;
  Network::Traffic traffic;
  std::unique_lock lock(per_process<Watchdogs>().mutex);
  std::set<std::uint64_t> covered{peers_.id};
  for (const Watchdog* other : per_process<Watchdogs>().all) {
    if (waits.empty() || !is_old) break;
    if (GpuMonitor* gpu = other->parts_.gpu) gpus.push_back(gpu);
    if (other != this && !(is_whole && covers(*other))) continue;
    covered.insert(other->peers_.id);
    // The further networks carry data only while a kernel runs, which rules out a deadlock.
    if (const ControlPlane* control_plane = other->parts_.control_plane) {
      traffic.sent += control_plane->network().traffic().sent;
      traffic.finished += control_plane->network().traffic().finished;
    }
  }
  const auto is_covered = [&](const Wait& wait) { return covered.contains(wait.world); };
  if (!is_old || !std::ranges::all_of(waits, is_covered)) waits.clear();
  if (!waits.empty() && !table_.failure()) last_still_waits_ = waits;
  quiescence_.review(waits, traffic, !gpus.empty(), [&](pid_t child) {
    return std::ranges::any_of(peers_.domains.neighbours(),
                               [&](int pe) { return table_.status_of(pe).process_id == child; });
  });

  const std::optional<std::vector<PeStatus>> snapshot = snapshot_if_all_wait();
  if (snapshot && peers_.domains.spans()) parts_.control_plane.load()->announce_all_waiting();
  // Only now, since asking spoils a stream capture, which a PE may hold while a peer is just slow.
  if (table_.are_all_waiting()) {
    quiescence_.review_gpu_work([&] {
      std::vector<QuiescenceDetector::Work> work(gpus.size());
      std::ranges::transform(gpus, work.begin(), &GpuMonitor::track_queued_work);
      return work;
    });
  }
  lock.unlock();
  if (!snapshot || !proof_.is_completed_by(*snapshot) || !may_report(waits)) return std::nullopt;

  const StallReport report(*snapshot);
  return Failure{Failure::Kind::kDeadlock, 1,
                 fmt::format("deadlock: {}, and nothing is left that could end a wait; make "
                             "collective calls in the same order everywhere, and give each wait "
                             "its signal{}",
                             report.cause(), report.waits(StallReport::Tense::kPresent)),
                 Cause::kUsage};
}

// The PE that was moving last time probably still is, and then no other needs reading.
std::optional<std::vector<PeStatus>> Watchdog::snapshot_if_all_wait() {
  if (quiescence_.quiescence() == Quiescence::kMoving || !sees_all()) return std::nullopt;
  const auto moves = [](const PeStatus& status) {
    return !status.has_left() && status.quiescence == Quiescence::kMoving;
  };
  if (moves(table_.status_of(last_mover_))) return std::nullopt;
  std::vector<PeStatus> snapshot = table_.statuses();
  const auto mover = std::ranges::find_if(snapshot, moves);
  if (mover == snapshot.end()) {
    table_.note_all_waiting();
    return snapshot;
  }
  last_mover_ = static_cast<int>(mover - snapshot.begin());
  return std::nullopt;
}

void Watchdog::report_stall(milliseconds stall_time) const {
  if (!sees_all()) return;
  Clock::time_point youngest = Clock::time_point::min();
  for (int pe = 0; peers_.domains.spans() && pe < peers_.size; pe++) {
    const PeStatus status = table_.status_of(pe);
    if (status.has_left() || Clock::now() - status.time > kFreshness) continue;
    for (const PublishedWait& wait : status.listed()) {
      if (wait.age >= stall_time) youngest = std::max(youngest, status.time - wait.age);
    }
  }
  const std::vector<Wait> waits = waits_of_process();
  for (const Wait& wait : waits) {
    if (age_of(wait) >= stall_time) youngest = std::max(youngest, wait.since);
  }
  if (youngest == Clock::time_point::min() || !may_report(waits) ||
      !table_.claim_report_of(youngest)) {
    return;
  }
  const StallReport report = survey();
  if (report.groups().empty()) return;  // it has just ended
  say(fmt::format(
      "stall: {}{}\n  The job goes on. `sundog status` shows its waits at any time, and "
      "SUNDOG_STALL_TIME sets when this is said.",
      report.cause(), report.waits(StallReport::Tense::kPresent)));
}

void Watchdog::spread(const Failure& deadlock) {
  // A thread that the decision has released may be in its next call by now, which must not be
  // blamed.
  std::vector<Wait> waits = waits_of_threads();
  std::erase_if(waits, [&](const Wait& wait) {
    return std::ranges::count(last_still_waits_, wait.serial, &Wait::serial) == 0;
  });
  const std::lock_guard lock(per_process<Watchdogs>().mutex);
  for (const Watchdog* other : per_process<Watchdogs>().all) {
    const bool is_waited_in = std::ranges::count(waits, other->peers_.id, &Wait::world) > 0;
    if (is_waited_in && covers(*other)) other->table_.declare(deadlock);
  }
  has_spread_ = true;
}

std::vector<Wait> Watchdog::waits_of_process() {
  std::vector<Wait> waits = waits_of_threads();
  const std::lock_guard lock(per_process<Watchdogs>().mutex);
  for (const Watchdog* watchdog : per_process<Watchdogs>().all) {
    waits.insert(waits.end(), watchdog->gpu_waits_.begin(), watchdog->gpu_waits_.end());
  }
  return waits;
}

// A kernel that waits for another node shows as a wait of the proxy thread.
bool Watchdog::sees_gpu_wait_outside(std::uint64_t world) {
  return std::ranges::any_of(waits_of_process(), [&](const Wait& wait) {
    return wait.world != world && wait.waiter != Waiter::kThread &&
           Clock::now() - wait.last_seen < 3 * kWatchInterval;
  });
}

PeStatus Watchdog::compose() const {
  PeStatus status{.noun = std::string_view(peers_.noun),
                  .process = this_process(),
                  .process_id = getpid(),
                  .presence = Presence::kPresent,
                  .time = Clock::now(),
                  .waits = {}};
  if (const GpuMonitor* gpu = parts_.gpu) status.shares_gpu = gpu->is_shared() ? 1 : 0;
  std::vector<Wait> waits = waits_of_process();
  // Threads of a kernel that came to wait together are listed by their variables.
  std::ranges::sort(waits, {}, [&](const Wait& wait) {
    return std::tuple(std::chrono::round<std::chrono::seconds>(wait.since - status.time),
                      wait.variable.variable, wait.since);
  });
  for (const Wait& wait : waits) {
    if (wait.world == peers_.id && wait.pe != peers_.pe) continue;  // a PE that is a thread
    const auto says_more = [&](const Wait& other) {
      return other.awaited >= 0 && other.world == wait.world && other.pe == wait.pe &&
             other.info.team_id == wait.info.team_id && other.info.number == wait.info.number;
    };
    if (wait.awaited < 0 && wait.info.number != 0 && std::ranges::any_of(waits, says_more))
      continue;
    const PublishedWait words = words_for(wait);
    const bool is_new = std::ranges::none_of(status.listed(), [&](const PublishedWait& earlier) {
      return earlier.likeness() == words.likeness();
    });
    if (is_new && status.wait_count < PeStatus::kMaxWaits) {
      status.waits[status.wait_count++] = words;
    }
  }
  return status;
}

// A wait in another world is put in this one's numbers where that is clear.
PublishedWait Watchdog::words_for(const Wait& wait) const {
  PublishedWait words = describe(wait);
  if (wait.world != peers_.id && wait.awaited >= 0) {
    words.awaited = peers_.only_pe_of(wait.awaited_process).value_or(-1);
  }
  if (words.awaited < 0 && wait.awaited >= 0) {
    words.detail = fmt::format("for {} {}, as that call counts", wait.noun, wait.awaited);
  } else if (words.awaited < 0 && words.detail.view().empty()) {
    words.detail = fmt::format("for any {}", wait.noun);
  }
  words.members = members_of(wait.world);
  if (!words.members.view().empty()) {
    const std::string name = name_of_world(wait.world);
    words.communicator = name.empty() ? name_for_id(wait.world) : name;
  }
  return words;
}

// Those of a communicator, in this world's numbers if it has them all. A job's need no saying.
std::string Watchdog::members_of(std::uint64_t world) const {
  const std::lock_guard lock(per_process<Watchdogs>().mutex);
  for (const Watchdog* other : per_process<Watchdogs>().all) {
    if (other->peers_.id != world || other->is_job_) continue;
    std::set<int> members;
    for (int pe = 0; pe < peers_.size; pe++) {
      if (std::ranges::binary_search(other->processes_, peers_.processes[pe])) members.insert(pe);
    }
    if (std::ssize(members) != other->peers_.size)
      return fmt::format("{} ranks", other->peers_.size);
    return format_ranks(peers_.noun, std::vector(members.begin(), members.end()));
  }
  return "";
}

StallReport Watchdog::survey() const {
  std::vector<PeStatus> statuses = table_.statuses();
  statuses[peers_.pe] = compose();
  return StallReport(std::move(statuses));
}

bool Watchdog::sees_all() const {
  return !peers_.domains.spans() || parts_.control_plane.load()->is_root_monitor();
}

bool Watchdog::covers(const Watchdog& other) const {
  return std::ranges::includes(processes_, other.processes_);
}

bool Watchdog::outranks(const Watchdog& other) const {
  const auto standing = [](const Watchdog& watchdog) {
    return std::tuple(watchdog.processes_.size(), !watchdog.table_.has_anyone_left(),
                      watchdog.is_job_, watchdog.peers_.id);
  };
  return covers(other) && !table_.has_anyone_left() && standing(*this) > standing(other);
}

// Every process of this world is in a world that covers it, and so comes to the same answer.
bool Watchdog::reports_for_process() const {
  const std::lock_guard lock(per_process<Watchdogs>().mutex);
  return std::ranges::none_of(per_process<Watchdogs>().all, [&](const Watchdog* other) {
    return !other->table_.failure() && other->outranks(*this);
  });
}

bool Watchdog::leaves_losses_to_another() const {
  const auto dead_process = [](const Watchdog& watchdog) {
    const int pe = watchdog.table_.fatal_death();
    return pe >= 0 ? watchdog.peers_.processes[pe] : 0;
  };
  const std::uint64_t dead = dead_process(*this);
  const std::lock_guard lock(per_process<Watchdogs>().mutex);
  // A world that has failed reports nothing more.
  return std::ranges::any_of(per_process<Watchdogs>().all, [&](const Watchdog* other) {
    return (!other->table_.failure() || (dead != 0 && dead_process(*other) == dead)) &&
           other->outranks(*this);
  });
}

// In this order: if a larger world has just failed, and so no longer reports, the second test sees
// that failure too.
bool Watchdog::may_report(const std::vector<Wait>& waits) const {
  return reports_for_process() && !is_failure_ending(waits);
}

bool Watchdog::is_failure_ending(const std::vector<Wait>& waits) const {
  const std::lock_guard lock(per_process<Watchdogs>().mutex);
  return std::ranges::any_of(per_process<Watchdogs>().all, [&](const Watchdog* other) {
    const std::optional<Failure> failure = other->table_.failure();
    if (!failure) return false;
    const bool will_spread = failure->kind == Failure::Kind::kDeadlock && !other->has_spread_ &&
                             !other->table_.has_left(other->peers_.pe);
    return (will_spread && other->covers(*this)) ||
           std::ranges::count(waits, other->peers_.id, &Wait::world) > 0;
  });
}

}  // namespace sundog
