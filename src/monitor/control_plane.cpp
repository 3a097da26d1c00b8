#include "monitor/control_plane.h"

#include <algorithm>
#include <thread>

#include "base/bytes.h"
#include "base/log.h"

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

std::string encode_failure(const Failure& failure) {
  return encode(FailureHead{failure.kind, failure.status, failure.cause, failure.culprit}) +
         failure.message;
}

std::optional<Failure> decode_failure(std::string_view bytes) {
  const std::optional<FailureHead> head = take<FailureHead>(bytes);
  if (!head) return std::nullopt;
  return Failure{head->kind, head->status, std::string(bytes), head->cause, head->culprit};
}

}  // namespace

std::optional<int> ControlPlane::first_present(std::span<const int> pes) const {
  const std::lock_guard lock(mutex_);
  for (const int pe : pes) {
    if (!table_.has_left(pe) && !lost_.contains(pe)) return pe;
  }
  return std::nullopt;
}

int ControlPlane::root_monitor() const {
  for (int node = 0; node < peers_.domains.domains(); node++) {
    if (const auto leader = first_present(peers_.domains.members_of(node))) return *leader;
  }
  return peers_.pe;
}

bool ControlPlane::is_root_monitor() const { return root_monitor() == peers_.pe; }

void ControlPlane::tell(int pe, Topic topic, std::string_view body) const {
  network_.notify(pe, static_cast<char>(topic) + std::string(body));
}

void ControlPlane::tell_node_leaders(Topic topic, std::string_view body) const {
  const Domains& domains = peers_.domains;
  for (int node = 0; node < domains.domains(); node++) {
    const std::optional<int> leader = first_present(domains.members_of(node));
    if (leader && !domains.maps(*leader)) tell(*leader, topic, body);
  }
}

void ControlPlane::exchange_statuses(std::span<const int> awaited_pes) {
  const Domains& domains = peers_.domains;
  for (const int pe : awaited_pes) {
    if (pe >= 0 && !domains.maps(pe)) tell(pe, Topic::kQuestion);
  }
  const int current_root = root_monitor();
  if (domains.maps(current_root) || first_present(domains.neighbours()) != peers_.pe) return;
  if (std::exchange(watched_root_, current_root) != current_root) network_.watch(current_root);
  if (intervals_++ % (1 + domains.domains() / kReportsInAnInterval) == 0) report_to(current_root);
}

void ControlPlane::report_to(int root_monitor) {
  const bool has_waits = std::ranges::any_of(
      peers_.domains.neighbours(), [&](int pe) { return table_.status_of(pe).wait_count != 0; });
  const bool had_waits = std::exchange(last_report_had_waits_, has_waits);
  if (!has_waits && !had_waits && intervals_ % kIntervalsBetweenQuietReports != 1 &&
      peers_.domains.domains() < static_cast<int>(kReportsInAnInterval)) {
    return;
  }
  send_statuses(root_monitor);
}

void ControlPlane::send_statuses(int root_monitor) const {
  std::vector<Entry> entries;
  for (const int pe : peers_.domains.neighbours()) {
    const PeStatus status = table_.status_of(pe);
    entries.push_back({pe, Clock::now() - status.time, status});
  }
  for (std::size_t first = 0; first < entries.size(); first += kEntriesInANotice) {
    const std::size_t count = std::min(kEntriesInANotice, entries.size() - first);
    tell(root_monitor, Topic::kStatuses,
         {reinterpret_cast<const char*>(&entries[first]), count * sizeof(Entry)});
  }
}

void ControlPlane::take_statuses(std::string_view body) const {
  while (std::optional<Entry> entry = take<Entry>(body)) {
    if (!peers_.domains.slot_map().has(entry->pe) || peers_.domains.maps(entry->pe)) continue;
    entry->status.time = Clock::now() - entry->lag;
    table_.mirror(entry->pe, entry->status);
  }
}

bool ControlPlane::report_failure(const Failure& failure) {
  if (failure.kind == Failure::Kind::kDeath) {
    const std::lock_guard lock(mutex_);
    lost_.insert(failure.culprit);
  }
  const Clock::time_point deadline = Clock::now() + kTimeForADecision;
  for (int asked = -1; Clock::now() < deadline && !table_.failure();) {
    const int current_root = root_monitor();
    if (peers_.domains.maps(current_root)) return false;
    if (std::exchange(asked, current_root) != current_root) {
      send_statuses(current_root);  // the leader that would have done so may be the one that died
      tell(current_root, Topic::kFailureReport, encode_failure(failure));
    }
    std::this_thread::sleep_for(1ms);
  }
  return table_.failure().has_value();
}

void ControlPlane::take_failure_report(int pe, const Failure& failure) {
  {
    const std::lock_guard lock(mutex_);
    reporters_.insert(pe);
    if (failure.kind == Failure::Kind::kDeath) lost_.insert(failure.culprit);
  }
  if (const auto first = table_.failure()) {
    return tell(pe, Topic::kDecidedFailure, encode_failure(*first));
  }
  suspect_(failure);
}

void ControlPlane::spread_failure(bool insists) {
  const std::optional<Failure> failure = table_.failure();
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
  const std::optional<Topic> topic = take<Topic>(notice);
  if (topic == Topic::kPresence) {
    if (const auto presence = take<Presence>(notice)) table_.note_presence(pe, *presence);
  } else if (topic == Topic::kDecidedFailure) {
    if (const auto failure = decode_failure(notice)) table_.declare(*failure);
  } else if (topic == Topic::kOutOfBand) {
    const std::lock_guard lock(mutex_);
    if (const auto tag = take<std::uint64_t>(notice)) out_of_band_.emplace(*tag, notice);
    message_came_.notify_all();
  } else if (topic == Topic::kLoss) {
    const auto loss = take<LossReport>(notice);
    if (!loss || !peers_.domains.slot_map().has(loss->pe) || peers_.domains.maps(loss->pe)) return;
    loss->has_died != 0 ? table_.note_death(loss->pe)
                        : table_.note_presence(loss->pe, Presence::kUnreachable);
  } else if (table_.has_left(peers_.pe) && !table_.failure()) {
    tell(pe, Topic::kPresence, encode(table_.presence_of(peers_.pe)));
  } else if (topic == Topic::kStatuses) {
    network_.watch(pe);
    take_statuses(notice);
  } else if (topic == Topic::kFailureReport) {
    if (const auto failure = decode_failure(notice)) take_failure_report(pe, *failure);
  } else if (topic == Topic::kAllWaiting) {
    table_.note_all_waiting();
  } else if (const auto failure = table_.failure()) {
    tell(pe, Topic::kDecidedFailure, encode_failure(*failure));
  }
}

// Within a node, the watchdogs see more than the network does.
void ControlPlane::on_loss(int pe, Network::Loss loss, std::string_view reason) noexcept {
  if (peers_.domains.maps(pe) || table_.has_left(pe)) return;
  if (loss == Network::Loss::kLeft) return table_.note_presence(pe, Presence::kClosed);
  {
    const std::lock_guard lock(mutex_);
    lost_.insert(pe);
    if (loss == Network::Loss::kUnreachable) reasons_.emplace(pe, reason);
  }
  // It may have finished long ago, so that is no failure unless someone waits for it.
  if (loss == Network::Loss::kUnreachable) return table_.note_presence(pe, Presence::kUnreachable);

  table_.note_death(pe);
  Failure death = death_of(peers_, pe);
  if (loss == Network::Loss::kSilent) {
    death.message = fmt::format(
        "{} on {} has not answered {} for {}: the link between them or its host is down, or over "
        "RDMA it is stopped; "
        "mend the network, or raise SUNDOG_LINK_TIMEOUT",
        peers_.name_of(pe), peers_.node_of(pe), peers_.node_of(peers_.pe),
        format_seconds(settings_.link_timeout.value_or(0ms)));
  }
  suspect_(std::move(death));
}

void ControlPlane::on_error(int pe, const Error& error) noexcept {
  const std::string work =
      pe != peers_.pe && pe >= 0 ? "a transfer with " + peers_.name_of(pe) : "a kernel's request";
  suspect_(failure_in(peers_, work, error));
}

std::string ControlPlane::why_unreachable(int pe) const {
  const std::lock_guard lock(mutex_);
  const auto reason = reasons_.find(pe);
  return reason != reasons_.end() ? reason->second : "no connection could be made";
}

void ControlPlane::report_loss(int listener, int lost) const {
  tell(listener, Topic::kLoss, encode(LossReport{lost, table_.has_died(lost) ? 1 : 0}));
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
