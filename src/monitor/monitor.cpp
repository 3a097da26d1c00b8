#include "monitor/monitor.h"

#include <algorithm>
#include <cstdlib>
#include <future>

#include "base/cancellation.h"
#include "base/detached.h"
#include "base/log.h"
#include "base/threads.h"
#include "monitor/describe.h"
#include "monitor/tracer.h"
#include "monitor/world_names.h"

namespace sundog {

int exit_status() {
  static int status = [] {
    on_exit([](int given, void* /*unused*/) { status = given & 0xff; }, nullptr);
    return 0;
  }();
  return status;
}

Monitor::~Monitor() { forget_name_of_world(peers_.id); }

void Monitor::open_table(char* memory) {
  if (!settings_.trace_folder.empty()) start_tracing(settings_.trace_folder);
  trace({.kind = TraceRecord::kWorld,
         .rank = peers_.pe,
         .peer = peers_.size,
         .thread = getpid(),
         .world = peers_.id,
         .name = std::string_view(peers_.noun)});
  table_ = std::make_unique<StatusTable>(peers_, memory);
  watchdog_ = std::make_unique<Watchdog>(peers_, settings_, *table_, parts_, is_job_);
}

void Monitor::connect(Network& network, std::vector<std::string> addresses) {
  owned_control_plane_ =
      std::make_unique<ControlPlane>(peers_, settings_, *table_, network,
                                     [this](Failure failure) { suspect(std::move(failure)); });
  network.introduce(std::move(addresses), *owned_control_plane_);
  parts_.control_plane = owned_control_plane_.get();
}

void Monitor::connect_data_network(Network& network, std::vector<std::string> addresses) {
  network.introduce(std::move(addresses), owned_control_plane_->listener_for_data());
  const std::lock_guard lock(data_networks_mutex_);
  data_networks_.push_back(&network);
}

// A peer takes the first network's goodbye to mean that this PE has left, so that comes last. Each
// waits some seconds for a silent peer, so the others go side by side.
void Monitor::leave_networks() {
  const std::lock_guard lock(data_networks_mutex_);
  std::vector<std::future<void>> leaving;
  for (Network* network : data_networks_) {
    const SignalsBlocked blocked;
    leaving.push_back(std::async([network] { network->leave(); }));
  }
  for (const std::future<void>& each : leaving) each.wait();
  if (const ControlPlane* open = control_plane()) open->network().leave();
}

std::jthread Monitor::start() {
  std::promise<void> checked_in;
  const std::future<void> is_watched = checked_in.get_future();
  const SignalsBlocked blocked;  // signals for the process must reach the program's threads
  std::jthread thread(
      [this, checked_in = std::move(checked_in)](const std::stop_token& stop) mutable {
        const OwnThread mark("watchdog");
        const Watchdog::Registration registration(*watchdog_);
        watchdog_->publish();
        table_->check_in();
        checked_in.set_value();
        watch(stop);
        table_->check_out();
      });
  is_watched.wait();
  return thread;
}

bool Monitor::declare(Failure failure) {
  ControlPlane* const between_nodes = peers_.domains.spans() ? control_plane() : nullptr;
  if (table_->failure() || (between_nodes != nullptr && between_nodes->report_failure(failure))) {
    return false;
  }
  if (failure.culprit >= 0) failure.message += watchdog_->describe_waits(failure.culprit);
  const bool is_ours = table_->declare(failure);
  if (between_nodes != nullptr) between_nodes->spread_failure(/*insists=*/is_ours);
  return is_ours;
}

void Monitor::suspect(Failure failure) {
  if (is_revoked_ && failure.kind == Failure::Kind::kError) return;  // a call that was cut short
  const std::lock_guard lock(suspicion_mutex_);
  if (!suspicion_) suspicion_ = std::move(failure);
  suspicion_came_.notify_all();
}

bool Monitor::is_news(const Failure& failure) const {
  if (failure.kind == Failure::Kind::kDeath) return !watchdog_->leaves_losses_to_another();
  if (failure.kind != Failure::Kind::kQuit) return failure.kind != Failure::Kind::kExit;
  // The ranks that are threads of the exiting process do not go on.
  return std::ranges::any_of(table_->statuses(), [](const PeStatus& status) {
    return status.presence == Presence::kPresent && status.process != this_process();
  });
}

std::optional<Monitor::DecidedFailure> Monitor::examine() {
  bool is_ours = false;
  const GpuMonitor* gpu = this->gpu();
  if (const auto report = gpu != nullptr ? gpu->report() : std::nullopt) {
    Failure failure =
        failure_in(peers_, report->call, describe(report->fault, peers_.noun, peers_.pe));
    if (report->fault.problem == arch::Problem::kGlobalExit) {
      failure.kind = Failure::Kind::kExit;
      failure.status = static_cast<int>(report->fault.values[0]);
    }
    is_ours = declare(failure);
  }
  if (auto failure = table_->failure()) return DecidedFailure{std::move(*failure), is_ours};
  return std::nullopt;
}

void Monitor::watch(const std::stop_token& stop) {
  bool has_failed = false;
  for (;;) {
    std::optional<Failure> trouble;
    {
      std::unique_lock lock(suspicion_mutex_);
      suspicion_came_.wait_for(lock, stop, kWatchInterval, [&] { return suspicion_.has_value(); });
      trouble.swap(suspicion_);
    }
    if (stop.stop_requested()) return;
    if (!has_failed && !is_abandoned_) {
      if (!trouble) trouble = watchdog_->poll();
      const bool is_ours = trouble && declare(*trouble);
      if (const std::optional<DecidedFailure> decided = examine()) {
        has_failed = true;
        if (peers_.domains.spans()) control_plane()->spread_failure();
        if (decided->failure.kind == Failure::Kind::kDeadlock) watchdog_->spread(decided->failure);
        if (on_failure_) {
          on_failure_(*this, decided->failure, decided->is_ours || is_ours);
        }
      }
    }
    watchdog_->publish();
    if (gpu() != nullptr) gpu()->collect_stamps();
    // Again and again, as work that was already queued may come to wait only later.
    if (has_failed || is_abandoned_ || is_revoked_) abort_gpu();
  }
}

void Monitor::abort_gpu() const {
  if (gpu() != nullptr) gpu()->abort();
}

void Monitor::leave_at_exit() {
  if (gpu() != nullptr) gpu()->collect_stamps();
  const int status = exit_status();
  if (status != 0 && !table_->failure() && !table_->has_left(peers_.pe)) {
    table_->leave(Presence::kExiting);
    const Failure failure{
        .kind = Failure::Kind::kQuit,
        .status = status,
        .message = fmt::format(
            "{} is exiting with status {} while others go on; look for the cause in its output",
            peers_.name_of(peers_.pe), status),
        .culprit = peers_.pe};
    if (declare(failure) && is_news(failure)) say(table_->failure()->message);
  }
  leave_networks();
  table_->leave(Presence::kExited);
}

void Monitor::abandon() {
  is_abandoned_ = true;
  abort_gpu();
  table_->leave(Presence::kAborted);
}

void Monitor::revoke() {
  is_revoked_ = true;
  abort_gpu();
}

void Monitor::check() const {
  if (const auto failure = table_ ? table_->failure() : std::nullopt) {
    throw Error(failure->cause, failure->message);
  }
  if (is_abandoned_) throw Error(Cause::kUsage, "the call was cut short by an abort");
}

// A waiting thread serves the network, which saves waking the network's own.
bool Monitor::has_gone(int pe) const {
  if (const ControlPlane* open = control_plane()) open->network().poll();
  check();
  if (is_revoked_ && !CallScope::current().outlasts_revocation) {
    throw Error(Cause::kUsage, "the call was cut short, as its communicator was revoked");
  }
  CancellationScope::poll();
  if (pe == arch::kAnyPe) return false;
  return (table_ && table_->has_left(pe)) || Clock::now() > start_deadline_;
}

std::unique_ptr<arch::WaitRecord> Monitor::record_wait(int pe, Clock::time_point since) const {
  Wait wait = wait_of(peers_, pe, since);
  wait.allocations = parts_.allocations;
  return list_wait(std::move(wait));
}

std::string Monitor::absence_of(int pe) const {
  if (table_ && table_->has_left(pe)) return watchdog_->absence_of(pe);
  return fmt::format(
      "{} has ended, or has stopped, during start-up; look for the cause in its output",
      peers_.name_of(pe));
}

std::optional<std::string> Monitor::find_loss_among(std::span<const int> pes) const {
  auto lost = std::ranges::find_if(pes, [&](int pe) { return table_->has_died(pe); });
  const bool has_died = lost != pes.end();
  if (!has_died) {
    lost = std::ranges::find(pes, Presence::kUnreachable,
                             [&](int pe) { return table_->presence_of(pe); });
  }
  if (lost == pes.end()) return std::nullopt;
  for (const int other : peers_.pe == pes[0] ? pes : std::span<const int>()) {
    if (!peers_.domains.maps(other)) control_plane()->report_loss(other, *lost);
  }
  return has_died ? death_of(peers_, *lost).message : absence_of(*lost);
}

void Monitor::fail_for_absence(int pe) const {
  const std::string message = absence_of(pe);
  check();
  throw Error(Cause::kPeer, message);
}

void Monitor::fail(const arch::Fault& fault) const {
  throw describe(fault, peers_.noun, peers_.pe);
}

}  // namespace sundog
