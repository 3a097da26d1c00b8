#include "monitor/waits.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <map>
#include <mutex>
#include <random>

#include "base/per_process.h"

namespace sundog {
namespace {

class ListedWait;

struct WaitList {
  std::mutex mutex;
  std::map<std::uint64_t, const ListedWait*> by_serial;
  std::uint64_t serials = 0;
};

class ListedWait final : public arch::WaitRecord {
 public:
  explicit ListedWait(Wait wait) : wait_(std::move(wait)) {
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

  Wait snapshot() const {
    Wait wait = wait_;
    wait.last_seen = std::chrono::steady_clock::now();
    wait.vain_looks = vain_looks;
    return wait;
  }

 private:
  WaitList& list_ = per_process<WaitList>();
  Wait wait_;
};

std::string words_for(const rma::Condition& condition) {
  constexpr std::array kSigns{"==", "!=", ">", "<=", "<", ">="};
  const std::string subject =
      condition.count == 1 ? "a value" : fmt::format("an array of {}", condition.count);
  if (condition.values != nullptr) return "for " + subject;
  const int spare_bits = 64 - 8 * condition.width;
  const std::int64_t with_sign =
      static_cast<std::int64_t>(condition.value << spare_bits) >> spare_bits;
  return fmt::format(
      "for {} to be {} {}", subject, kSigns.at(condition.comparison),
      condition.is_signed ? std::to_string(with_sign) : std::to_string(condition.value));
}

}  // namespace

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
  if (call.team != 0) wait.detail = fmt::format("on team {}", call.team);
  if (call.condition != nullptr) wait.detail = words_for(*call.condition);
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
