#include "monitor/waits.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <map>
#include <mutex>
#include <random>

#include "base/per_process.h"
#include "monitor/describe.h"

namespace sundog {
namespace {

// A wait that ends sooner is in no report, and so not worth the search for its source line.
constexpr std::chrono::milliseconds kLeastAgeForSites(200);

class ListedWait;

struct WaitList {
  std::mutex mutex;
  std::map<std::uint64_t, const ListedWait*> by_serial;
  std::uint64_t serials = 0;
};

class ListedWait final : public arch::WaitRecord {
 public:
  explicit ListedWait(Wait wait) : wait_(std::move(wait)) {
    if (wait_.waiter == Waiter::kThread) wait_.waiting_thread = thread_;
    const std::lock_guard lock(list_.mutex);
    wait_.serial = ++list_.serials;
    list_.by_serial.emplace(wait_.serial, this);
  }
  ListedWait(const ListedWait&) = delete;
  ListedWait& operator=(const ListedWait&) = delete;
  ~ListedWait() override {
    const std::lock_guard lock(list_.mutex);
    list_.by_serial.erase(wait_.serial);
  }

  void note(const arch::Awaited& awaited) override {
    const std::lock_guard lock(list_.mutex);
    wait_.variable = awaited;
  }

  Wait snapshot() const {
    Wait wait = wait_;
    wait.last_seen = std::chrono::steady_clock::now();
    wait.vain_looks = vain_looks;
    return wait;
  }

 private:
  WaitList& list_ = per_process<WaitList>();
  Wait wait_;
  const std::shared_ptr<WaitingThread> thread_ = std::make_shared<WaitingThread>();
};

std::string text_of(const arch::Awaited& variable, std::uint64_t bits) {
  const int spare_bits = 64 - 8 * variable.width;
  bits <<= spare_bits;
  return variable.is_signed ? std::to_string(static_cast<std::int64_t>(bits) >> spare_bits)
                            : std::to_string(bits >> spare_bits);
}

void describe_variable(const Wait& wait, PublishedWait& words, bool with_place) {
  constexpr std::array kSigns{"==", "!=", ">", "<=", "<", ">="};
  const arch::Awaited& variable = wait.variable;
  std::string detail =
      variable.count == 1 ? "for a value" : fmt::format("for an array of {}", variable.count);
  if (variable.comparison < kSigns.size()) {
    words.condition =
        fmt::format("{} {}", kSigns[variable.comparison], text_of(variable, variable.wanted));
    detail += fmt::format(" to be {}", words.condition.view());
  }
  words.detail = detail;
  if (variable.count == 1) words.value = text_of(variable, variable.seen);
  if (with_place) words.place = wait.allocations->place_of(variable.variable);
}

}  // namespace

PublishedWait describe(const Wait& wait) {
  const auto age =
      std::chrono::duration_cast<std::chrono::milliseconds>(wait.last_seen - wait.since);
  PublishedWait words{wait.call, {}, wait.waiter, wait.awaited, age, wait.info.number};
  if (wait.info.team != 0) words.detail = fmt::format("on team {}", wait.info.team);
  words.count = wait.info.bytes;
  if (wait.info.type) {
    words.type = name_of(*wait.info.type);
    words.count /= arch::width_of(*wait.info.type);
  }
  words.kernel = wait.kernel;
  words.block = wait.block;
  if (wait.variable.variable != nullptr) describe_variable(wait, words, age >= kLeastAgeForSites);
  if (age < kLeastAgeForSites) return words;
  CallSite site = wait.info.site;
  if (site.python_line == 0)
    site.python_line = request_python_line_of(wait.waiting_thread, wait.world);
  words.site = site.text();
  return words;
}

std::uint64_t this_process() {
  struct Name {
    std::uint64_t value = [] {
      std::random_device device;
      return std::uniform_int_distribution<std::uint64_t>(1)(device);
    }();
  };
  return per_process<Name>().value;
}

Wait wait_of(const PeerTable& peers, int awaited, std::chrono::steady_clock::time_point since) {
  Wait wait;
  wait.world = peers.id;
  wait.pe = peers.pe;
  wait.awaited = awaited;
  wait.awaited_process = awaited != arch::kAnyPe ? peers.processes[awaited] : 0;
  wait.noun = peers.noun;
  wait.since = since;
  return wait;
}

std::unique_ptr<arch::WaitRecord> list_wait(Wait wait) {
  const CallInfo& call = CallScope::current();
  wait.thread = gettid();
  wait.waiter = call.waiter;
  wait.call = call.name;
  wait.info = call;
  // Not the call's return address, which is inside Sundog if one API call has made another.
  if (call.waiter == Waiter::kThread) wait.info.site = CallSite::from_stack();
  return std::make_unique<ListedWait>(std::move(wait));
}

std::vector<Wait> waits_of_threads() {
  WaitList& list = per_process<WaitList>();
  const std::lock_guard lock(list.mutex);
  std::vector<Wait> waits;
  waits.reserve(list.by_serial.size());
  for (const auto& [serial, listed] : list.by_serial) waits.push_back(listed->snapshot());
  return waits;
}

}  // namespace sundog
