#include "core/liaison.h"

#include <algorithm>
#include <cstring>
#include <thread>

#include "base/log.h"
#include "boot/interface.h"
#include "core/world.h"

namespace sundog {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// The hub first lets its peers say what they waited for. With all else, a job still ends in 1 s.
constexpr std::chrono::milliseconds kTimeForAVerdict(400);

// With nothing to tell, a speaker still reports now and then, which shows that its PEs are alive.
constexpr unsigned kIntervalsBetweenQuietReports = 12;
// A hub of many nodes hears less often from each.
constexpr unsigned kReportsInAnInterval = 64;

struct Entry {
  int pe;
  Clock::duration lag;  // clocks differ between nodes
  Posting posting;
};
constexpr std::size_t kEntriesInANotice = Network::kLongestNotice / sizeof(Entry) - 1;

struct Verdict {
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
  return encode(Verdict{failure.kind, failure.status, failure.cause, failure.culprit}) +
         failure.message;
}

std::optional<Failure> decode_failure(std::string_view bytes) {
  const std::optional<Verdict> head = take<Verdict>(bytes);
  if (!head) return std::nullopt;
  return Failure{head->kind, head->status, std::string(bytes), head->cause, head->culprit};
}

Network::Options options_for(const World& world) {
  const Settings& settings = world.settings();
  Network::Options options{.pe = world.pe(), .size = world.size(), .token = world.id()};
  options.within_node = !world.roster().spans();
  if (world.roster().spans()) options.interface = boot::choose_interface(settings.interface).name;
  options.silence = settings.link_timeout.value_or(0ms);
  return options;
}

}  // namespace

Liaison::Liaison(World& world, const Network::Factory& open)
    : world_(world), network_(open(options_for(world), world.cpu(), *this)) {}

// A GPU's atomics on host memory are atomic only against each other.
Network::Owner::Location Liaison::locate(Place place, std::size_t bytes, rma::Access access) {
  Location location = world_.exposures().locate(place, bytes);
  const Executor* gpu = world_.executor();
  location.is_on_gpu |=
      access == rma::Access::kUpdate && gpu != nullptr && gpu->is_cuda_memory(location.address);
  return location;
}

bool Liaison::is_on_gpu(const void* address) {
  Executor* gpu = world_.executor();
  return gpu != nullptr && gpu->gateway()->is_on_gpu(address);
}

void Liaison::copy_with_gpu(void* dest, const void* source, const rma::Strides& strides) {
  world_.executor()->gateway()->copy(dest, source, strides);
}

std::uint64_t Liaison::perform_on_gpu(const rma::Atomic& atomic) {
  return world_.executor()->gateway()->perform(atomic);
}

std::optional<int> Liaison::first_present(std::span<const int> pes) const {
  const std::lock_guard lock(mutex_);
  for (const int pe : pes) {
    if (!world_.health().has_left(pe) && !lost_.contains(pe)) return pe;
  }
  return std::nullopt;
}

int Liaison::hub() const {
  for (int node = 0; node < world_.roster().domains(); node++) {
    if (const auto speaker = first_present(world_.roster().members_of(node))) return *speaker;
  }
  return world_.pe();
}

bool Liaison::is_hub() const { return hub() == world_.pe(); }

void Liaison::tell(int pe, Topic topic, std::string_view body) const {
  network_->notify(pe, static_cast<char>(topic) + std::string(body));
}

void Liaison::tell_speakers(Topic topic, std::string_view body) const {
  const Roster& roster = world_.roster();
  for (int node = 0; node < roster.domains(); node++) {
    const std::optional<int> speaker = first_present(roster.members_of(node));
    if (speaker && !roster.maps(*speaker)) tell(*speaker, topic, body);
  }
}

void Liaison::exchange_news(std::span<const int> awaited_pes) {
  const Roster& roster = world_.roster();
  for (const int pe : awaited_pes) {
    if (pe >= 0 && !roster.maps(pe)) tell(pe, Topic::kQuestion);
  }
  const int current_hub = hub();
  if (roster.maps(current_hub) || first_present(roster.neighbours()) != world_.pe()) return;
  if (std::exchange(watched_hub_, current_hub) != current_hub) network_->watch(current_hub);
  if (intervals_++ % (1 + roster.domains() / kReportsInAnInterval) == 0) report_to(current_hub);
}

void Liaison::report_to(int hub) {
  std::vector<Entry> entries;
  bool has_waits = false;
  for (const int pe : world_.roster().neighbours()) {
    const Posting posting = world_.health().posting_of(pe);
    has_waits |= !posting.listed().empty();
    entries.push_back({pe, Clock::now() - posting.time, posting});
  }
  const bool had_waits = std::exchange(last_report_had_waits_, has_waits);
  if (!has_waits && !had_waits && intervals_ % kIntervalsBetweenQuietReports != 1 &&
      world_.roster().domains() < static_cast<int>(kReportsInAnInterval)) {
    return;
  }
  for (std::size_t first = 0; first < entries.size(); first += kEntriesInANotice) {
    const std::size_t count = std::min(kEntriesInANotice, entries.size() - first);
    tell(hub, Topic::kPostings,
         {reinterpret_cast<const char*>(&entries[first]), count * sizeof(Entry)});
  }
}

void Liaison::take_postings(std::string_view body) const {
  while (std::optional<Entry> entry = take<Entry>(body)) {
    if (!world_.roster().reach().has(entry->pe) || world_.roster().maps(entry->pe)) continue;
    entry->posting.time = Clock::now() - entry->lag;
    world_.health().mirror(entry->pe, entry->posting);
  }
}

bool Liaison::appeal(const Failure& failure) {
  if (failure.kind == Failure::Kind::kDeath) {
    const std::lock_guard lock(mutex_);
    lost_.insert(failure.culprit);
  }
  const Clock::time_point deadline = Clock::now() + kTimeForAVerdict;
  for (int asked = -1; Clock::now() < deadline && !world_.health().failure();) {
    const int current_hub = hub();
    if (world_.roster().maps(current_hub)) return false;
    if (std::exchange(asked, current_hub) != current_hub) {
      tell(current_hub, Topic::kAppeal, encode_failure(failure));
    }
    std::this_thread::sleep_for(1ms);
  }
  return world_.health().failure().has_value();
}

void Liaison::take_appeal(int pe, const Failure& failure) {
  {
    const std::lock_guard lock(mutex_);
    appellants_.insert(pe);
    if (failure.kind == Failure::Kind::kDeath) lost_.insert(failure.culprit);
  }
  if (const auto first = world_.health().failure()) {
    return tell(pe, Topic::kVerdict, encode_failure(*first));
  }
  world_.suspect(failure);
}

void Liaison::spread_failure(bool insists) {
  const std::optional<Failure> failure = world_.health().failure();
  const bool is_duty = insists || is_hub();
  std::unique_lock lock(mutex_);
  if (!failure) return;
  const std::set<int> appellants = std::exchange(appellants_, {});
  const bool tells_all = is_duty && !std::exchange(has_spread_, true);
  lock.unlock();
  const std::string verdict = encode_failure(*failure);
  for (const int pe : appellants) tell(pe, Topic::kVerdict, verdict);
  if (tells_all) tell_speakers(Topic::kVerdict, verdict);
}

void Liaison::announce_standstill() { tell_speakers(Topic::kStandstill); }

void Liaison::on_notice(int pe, std::string_view notice) noexcept {
  Health& health = world_.health();
  const std::optional<Topic> topic = take<Topic>(notice);
  if (topic == Topic::kPresence) {
    if (const auto presence = take<Presence>(notice)) health.note_presence(pe, *presence);
  } else if (topic == Topic::kVerdict) {
    if (const auto failure = decode_failure(notice)) health.declare(*failure);
  } else if (topic == Topic::kLetter) {
    const std::lock_guard lock(mutex_);
    if (const auto tag = take<std::uint64_t>(notice)) letters_.emplace(*tag, notice);
    letter_came_.notify_all();
  } else if (topic == Topic::kLoss) {
    const auto loss = take<LossReport>(notice);
    if (!loss || !world_.roster().reach().has(loss->pe) || world_.roster().maps(loss->pe)) return;
    loss->has_died != 0 ? health.note_death(loss->pe)
                        : health.note_presence(loss->pe, Presence::kUnreachable);
  } else if (health.has_left(world_.pe()) && !health.failure()) {
    tell(pe, Topic::kPresence, encode(health.presence_of(world_.pe())));
  } else if (topic == Topic::kPostings) {
    network_->watch(pe);
    take_postings(notice);
  } else if (topic == Topic::kAppeal) {
    if (const auto failure = decode_failure(notice)) take_appeal(pe, *failure);
  } else if (topic == Topic::kStandstill) {
    health.note_standstill();
  } else if (const auto failure = health.failure()) {
    tell(pe, Topic::kVerdict, encode_failure(*failure));
  }
}

// Within a node, the sentries see more than the network does.
void Liaison::on_loss(int pe, Network::Loss loss, std::string_view reason) noexcept {
  Health& health = world_.health();
  if (world_.roster().maps(pe) || health.has_left(pe)) return;
  if (loss == Network::Loss::kLeft) return health.note_presence(pe, Presence::kClosed);
  {
    const std::lock_guard lock(mutex_);
    lost_.insert(pe);
    if (loss == Network::Loss::kUnreachable) excuses_.emplace(pe, reason);
  }
  // It may have finished long ago, so that is no failure unless someone waits for it.
  if (loss == Network::Loss::kUnreachable) return health.note_presence(pe, Presence::kUnreachable);

  health.note_death(pe);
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

void Liaison::on_error(int pe, const Error& error) noexcept {
  const std::string work =
      pe != world_.pe() && pe >= 0 ? "a transfer with " + world_.name_of(pe) : "a kernel's request";
  world_.suspect(world_.failure_of(work, error));
}

std::string Liaison::excuse_of(int pe) const {
  const std::lock_guard lock(mutex_);
  const auto excuse = excuses_.find(pe);
  return excuse != excuses_.end() ? excuse->second : "no connection could be made";
}

void Liaison::report_loss(int listener, int lost) const {
  tell(listener, Topic::kLoss, encode(LossReport{lost, world_.health().has_died(lost) ? 1 : 0}));
}

void Liaison::send_letter(int pe, std::uint64_t tag, std::string_view letter) {
  tell(pe, Topic::kLetter, encode(tag) + std::string(letter));
}

std::optional<std::string> Liaison::await_letter(std::uint64_t tag,
                                                 std::chrono::milliseconds timeout) {
  std::unique_lock lock(mutex_);
  if (!letter_came_.wait_for(lock, timeout, [&] { return letters_.contains(tag); })) return {};
  return std::move(letters_.extract(tag).mapped());
}

}  // namespace sundog
