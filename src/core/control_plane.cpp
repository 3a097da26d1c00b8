#include "core/control_plane.h"

#include <algorithm>
#include <cstring>
#include <thread>

#include "base/log.h"
#include "bootstrap/interface.h"
#include "core/world.h"

namespace sundog {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// The root monitor first lets its peers say what they waited for. With all else, a job still ends
// in 1 s.
constexpr std::chrono::milliseconds kTimeForADecision(400);

// With nothing to tell, a node leader still reports now and then, which shows that its PEs are
// alive.
constexpr unsigned kIntervalsBetweenQuietReports = 12;
// A root monitor of many nodes hears less often from each.
constexpr unsigned kReportsInAnInterval = 64;

struct Entry {
  int pe;
  Clock::duration lag;  // clocks differ between nodes
  PeStatus status;
};
constexpr std::size_t kEntriesInANotice = Network::kLongestNotice / sizeof(Entry) - 1;

struct FailureHead {
  Failure::Kind kind;
  int status;
  Cause cause;
  int culprit;
};

struct LossReport {
  int pe;
  int has_died;  // or else it cannot be reached
};

// All PEs run one release, so plain data travels as it is.
template <class T>
std::string encode(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <class T>
std::optional<T> take(std::string_view& bytes) {
  if (bytes.size() < sizeof(T)) return std::nullopt;
  T value;
  std::memcpy(static_cast<void*>(&value), bytes.data(), sizeof value);
  bytes.remove_prefix(sizeof value);
  return value;
}

std::string encode_failure(const Failure& failure) {
  return encode(FailureHead{failure.kind, failure.status, failure.cause, failure.culprit}) +
         failure.message;
}

std::optional<Failure> decode_failure(std::string_view bytes) {
  const std::optional<FailureHead> head = take<FailureHead>(bytes);
  if (!head) return std::nullopt;
  return Failure{head->kind, head->status, std::string(bytes), head->cause, head->culprit};
}

Network::Options options_for(const World& world) {
  const Settings& settings = world.settings();
  Network::Options options{.pe = world.pe(), .size = world.size(), .token = world.id()};
  options.within_node = !world.domains().spans();
  if (world.domains().spans())
    options.interface = bootstrap::choose_interface(settings.interface).name;
  options.silence = settings.link_timeout.value_or(0ms);
  return options;
}

}  // namespace

ControlPlane::ControlPlane(World& world, const Network::Factory& open)
    : world_(world), network_(open(options_for(world), world.cpu(), *this)) {}

// A GPU's atomics on host memory are atomic only against each other.
Network::Owner::Location ControlPlane::locate(RemoteAddress place, std::size_t bytes,
                                              rma::Access access) {
  Location location = world_.segments().locate(place, bytes);
  const Gpu* gpu = world_.gpu();
  location.is_on_gpu |=
      access == rma::Access::kUpdate && gpu != nullptr && gpu->is_cuda_memory(location.address);
  return location;
}

bool ControlPlane::is_on_gpu(const void* address) {
  Gpu* gpu = world_.gpu();
  return gpu != nullptr && gpu->net_proxy()->is_on_gpu(address);
}

void ControlPlane::copy_with_gpu(void* dest, const void* source, const rma::Strides& strides) {
  world_.gpu()->net_proxy()->copy(dest, source, strides);
}

std::uint64_t ControlPlane::perform_on_gpu(const rma::Atomic& atomic) {
  return world_.gpu()->net_proxy()->perform(atomic);
}

std::optional<int> ControlPlane::first_present(std::span<const int> pes) const {
  const std::lock_guard lock(mutex_);
  for (const int pe : pes) {
    if (!world_.status_table().has_left(pe) && !lost_.contains(pe)) return pe;
  }
  return std::nullopt;
}

int ControlPlane::root_monitor() const {
  for (int node = 0; node < world_.domains().domains(); node++) {
    if (const auto leader = first_present(world_.domains().members_of(node))) return *leader;
  }
  return world_.pe();
}

bool ControlPlane::is_root_monitor() const { return root_monitor() == world_.pe(); }

void ControlPlane::tell(int pe, Topic topic, std::string_view body) const {
  network_->notify(pe, static_cast<char>(topic) + std::string(body));
}

void ControlPlane::tell_node_leaders(Topic topic, std::string_view body) const {
  const Domains& domains = world_.domains();
  for (int node = 0; node < domains.domains(); node++) {
    const std::optional<int> leader = first_present(domains.members_of(node));
    if (leader && !domains.maps(*leader)) tell(*leader, topic, body);
  }
}

void ControlPlane::exchange_news(std::span<const int> awaited_pes) {
  const Domains& domains = world_.domains();
  for (const int pe : awaited_pes) {
    if (pe >= 0 && !domains.maps(pe)) tell(pe, Topic::kQuestion);
  }
  const int current_root = root_monitor();
  if (domains.maps(current_root) || first_present(domains.neighbours()) != world_.pe()) return;
  if (std::exchange(watched_root_, current_root) != current_root) network_->watch(current_root);
  if (intervals_++ % (1 + domains.domains() / kReportsInAnInterval) == 0) report_to(current_root);
}

void ControlPlane::report_to(int root_monitor) {
  std::vector<Entry> entries;
  bool has_waits = false;
  for (const int pe : world_.domains().neighbours()) {
    const PeStatus status = world_.status_table().status_of(pe);
    has_waits |= !status.listed().empty();
    entries.push_back({pe, Clock::now() - status.time, status});
  }
  const bool had_waits = std::exchange(last_report_had_waits_, has_waits);
  if (!has_waits && !had_waits && intervals_ % kIntervalsBetweenQuietReports != 1 &&
      world_.domains().domains() < static_cast<int>(kReportsInAnInterval)) {
    return;
  }
  for (std::size_t first = 0; first < entries.size(); first += kEntriesInANotice) {
    const std::size_t count = std::min(kEntriesInANotice, entries.size() - first);
    tell(root_monitor, Topic::kStatuses,
         {reinterpret_cast<const char*>(&entries[first]), count * sizeof(Entry)});
  }
}

void ControlPlane::take_statuses(std::string_view body) const {
  while (std::optional<Entry> entry = take<Entry>(body)) {
    if (!world_.domains().slot_map().has(entry->pe) || world_.domains().maps(entry->pe)) continue;
    entry->status.time = Clock::now() - entry->lag;
    world_.status_table().mirror(entry->pe, entry->status);
  }
}

bool ControlPlane::report_failure(const Failure& failure) {
  if (failure.kind == Failure::Kind::kDeath) {
    const std::lock_guard lock(mutex_);
    lost_.insert(failure.culprit);
  }
  const Clock::time_point deadline = Clock::now() + kTimeForADecision;
  for (int asked = -1; Clock::now() < deadline && !world_.status_table().failure();) {
    const int current_root = root_monitor();
    if (world_.domains().maps(current_root)) return false;
    if (std::exchange(asked, current_root) != current_root) {
      tell(current_root, Topic::kFailureReport, encode_failure(failure));
    }
    std::this_thread::sleep_for(1ms);
  }
  return world_.status_table().failure().has_value();
}

void ControlPlane::take_failure_report(int pe, const Failure& failure) {
  {
    const std::lock_guard lock(mutex_);
    reporters_.insert(pe);
    if (failure.kind == Failure::Kind::kDeath) lost_.insert(failure.culprit);
  }
  if (const auto first = world_.status_table().failure()) {
    return tell(pe, Topic::kDecidedFailure, encode_failure(*first));
  }
  world_.suspect(failure);
}

void ControlPlane::spread_failure(bool insists) {
  const std::optional<Failure> failure = world_.status_table().failure();
  const bool is_duty = insists || is_root_monitor();
  std::unique_lock lock(mutex_);
  if (!failure) return;
  const std::set<int> reporters = std::exchange(reporters_, {});
  const bool tells_all = is_duty && !std::exchange(has_spread_, true);
  lock.unlock();
  const std::string decided = encode_failure(*failure);
  for (const int pe : reporters) tell(pe, Topic::kDecidedFailure, decided);
  if (tells_all) tell_node_leaders(Topic::kDecidedFailure, decided);
}

void ControlPlane::announce_all_waiting() { tell_node_leaders(Topic::kAllWaiting); }

void ControlPlane::on_notice(int pe, std::string_view notice) noexcept {
  StatusTable& status_table = world_.status_table();
  const std::optional<Topic> topic = take<Topic>(notice);
  if (topic == Topic::kPresence) {
    if (const auto presence = take<Presence>(notice)) status_table.note_presence(pe, *presence);
  } else if (topic == Topic::kDecidedFailure) {
    if (const auto failure = decode_failure(notice)) status_table.declare(*failure);
  } else if (topic == Topic::kOutOfBand) {
    const std::lock_guard lock(mutex_);
    if (const auto tag = take<std::uint64_t>(notice)) out_of_band_.emplace(*tag, notice);
    message_came_.notify_all();
  } else if (topic == Topic::kLoss) {
    const auto loss = take<LossReport>(notice);
    if (!loss || !world_.domains().slot_map().has(loss->pe) || world_.domains().maps(loss->pe))
      return;
    loss->has_died != 0 ? status_table.note_death(loss->pe)
                        : status_table.note_presence(loss->pe, Presence::kUnreachable);
  } else if (status_table.has_left(world_.pe()) && !status_table.failure()) {
    tell(pe, Topic::kPresence, encode(status_table.presence_of(world_.pe())));
  } else if (topic == Topic::kStatuses) {
    network_->watch(pe);
    take_statuses(notice);
  } else if (topic == Topic::kFailureReport) {
    if (const auto failure = decode_failure(notice)) take_failure_report(pe, *failure);
  } else if (topic == Topic::kAllWaiting) {
    status_table.note_all_waiting();
  } else if (const auto failure = status_table.failure()) {
    tell(pe, Topic::kDecidedFailure, encode_failure(*failure));
  }
}

// Within a node, the watchdogs see more than the network does.
void ControlPlane::on_loss(int pe, Network::Loss loss, std::string_view reason) noexcept {
  StatusTable& status_table = world_.status_table();
  if (world_.domains().maps(pe) || status_table.has_left(pe)) return;
  if (loss == Network::Loss::kLeft) return status_table.note_presence(pe, Presence::kClosed);
  {
    const std::lock_guard lock(mutex_);
    lost_.insert(pe);
    if (loss == Network::Loss::kUnreachable) reasons_.emplace(pe, reason);
  }
  // It may have finished long ago, so that is no failure unless someone waits for it.
  if (loss == Network::Loss::kUnreachable)
    return status_table.note_presence(pe, Presence::kUnreachable);

  status_table.note_death(pe);
  world_.suspect(
      {.kind = Failure::Kind::kDeath,
       .message =
           loss == Network::Loss::kDied
               ? world_.death_of(pe)
               : fmt::format("{} on {} has not answered {} for {}: the link between them is "
                             "down, or it is stopped; mend the network, or raise "
                             "SUNDOG_LINK_TIMEOUT",
                             world_.name_of(pe), world_.node_of(pe), world_.node_of(world_.pe()),
                             format_seconds(world_.settings().link_timeout.value_or(0ms))),
       .culprit = pe});
}

void ControlPlane::on_error(int pe, const Error& error) noexcept {
  const std::string work =
      pe != world_.pe() && pe >= 0 ? "a transfer with " + world_.name_of(pe) : "a kernel's request";
  world_.suspect(world_.failure_of(work, error));
}

std::string ControlPlane::why_unreachable(int pe) const {
  const std::lock_guard lock(mutex_);
  const auto reason = reasons_.find(pe);
  return reason != reasons_.end() ? reason->second : "no connection could be made";
}

void ControlPlane::report_loss(int listener, int lost) const {
  tell(listener, Topic::kLoss,
       encode(LossReport{lost, world_.status_table().has_died(lost) ? 1 : 0}));
}

void ControlPlane::send_out_of_band(int pe, std::uint64_t tag, std::string_view message) {
  tell(pe, Topic::kOutOfBand, encode(tag) + std::string(message));
}

std::optional<std::string> ControlPlane::await_out_of_band(std::uint64_t tag,
                                                           std::chrono::milliseconds timeout) {
  std::unique_lock lock(mutex_);
  if (!message_came_.wait_for(lock, timeout, [&] { return out_of_band_.contains(tag); })) return {};
  return std::move(out_of_band_.extract(tag).mapped());
}

}  // namespace sundog
