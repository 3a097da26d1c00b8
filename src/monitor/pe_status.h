// What a PE says about its process's waits, in memory that its peers and `sundog status` read.
#pragma once

#include <fmt/core.h>

#include <array>
#include <atomic>
#include <bit>
#include <chrono>
#include <cstdint>
#include <span>
#include <string_view>
#include <tuple>

#include "sundog/version.h"

namespace sundog {

// How often a watchdog looks, and publishes its PE's status.
constexpr std::chrono::milliseconds kWatchInterval{40};

// Text in shared memory, cut to fit.
template <std::size_t Size>
class FixedText {
 public:
  FixedText() = default;
  FixedText(std::string_view text) { text.copy(letters_.data(), Size - 1); }
  FixedText(const std::string& text) : FixedText(std::string_view(text)) {}

  std::string_view view() const {
    const std::string_view all(letters_.data(), Size);
    return all.substr(0, all.find('\0'));
  }

 private:
  std::array<char, Size> letters_{};
};

enum class Waiter : std::uint32_t { kThread, kKernel, kStream };

// Any of the texts may be empty.
struct PublishedWait {
  FixedText<64> call;
  FixedText<64> detail;  // "on team 5", or what is awaited if that is no PE of this world
  Waiter waiter = Waiter::kThread;
  int awaited = -1;  // as the publisher's world counts, if the wait is for one of its PEs
  std::chrono::milliseconds age{};

  // Of a communicator's call, or a collective.
  std::uint64_t number = 0;
  FixedText<64> communicator = {};
  FixedText<48> members = {};
  FixedText<16> type = {};
  std::uint64_t count = 0;  // of that type, or else of bytes
  FixedText<64> site = {};

  // Of a wait for a variable.
  FixedText<128> place = {};
  FixedText<24> condition = {};
  FixedText<24> value = {};

  // Of a kernel of the program's.
  FixedText<64> kernel = {};
  FixedText<40> block = {};

  // What the PEs in one call have in common.
  auto activity() const {
    return std::tuple(call.view(), detail.view(), number, communicator.view(), members.view());
  }
  // Not the site, which each process finds in its own time.
  auto likeness() const {
    return std::tuple(activity(), waiter, awaited, type.view(), count, place.view(), value.view(),
                      kernel.view(), block.view());
  }
};

// For a communicator that has no other name.
inline std::string name_for_id(std::uint64_t world) {
  return fmt::format("communicator {:04x}", world & 0xffff);
}

// How sure a process is that nothing in it can move before one of its waits ends.
enum class Quiescence : std::uint32_t { kMoving, kThreadsWait, kQuiescent };

enum class Presence : std::uint32_t {
  kStarting,
  kPresent,
  kExiting,
  kExited,
  kClosed,
  kAborted,
  kUnreachable
};

struct PeStatus {
  static constexpr std::size_t kMaxWaits = 6;

  FixedText<8> noun;
  std::uint64_t process = 0;  // unlike its id, this is unique between containers and hosts
  std::int32_t process_id = 0;
  Presence presence = Presence::kStarting;
  std::chrono::steady_clock::time_point time;

  std::uint64_t shares_gpu = 0;  // 0 or 1, and wide so that the struct has no padding

  Quiescence quiescence = Quiescence::kMoving;
  std::uint32_t wait_count = 0;
  std::uint64_t period = 0;     // changes whenever a wait begins or ends
  std::uint64_t rounds = 0;     // how often all the waits of a still process have looked again
  std::uint64_t in_flight = 0;  // what it has sent on networks less what it has taken in
  std::array<PublishedWait, kMaxWaits> waits;  // the oldest that differ

  bool has_left() const { return presence >= Presence::kExited; }
  std::span<const PublishedWait> listed() const {
    return std::span(waits).first(std::min<std::size_t>(wait_count, kMaxWaits));
  }
};

// A place for one PE's status, which starts as zeros. One thread writes, and nobody takes a lock:
// a PE may be stopped or killed at any moment.
class StatusSlot {
 public:
  // A world's slots lie in one file of this name, this far apart.
  static constexpr const char* kFileName = "sundog-status-" SUNDOG_VERSION_STRING;
  static constexpr std::size_t kStride = 16384;

  // Each word is a release, so a reader that meets a word of a later edition also sees that the
  // edition has changed.
  void publish(const PeStatus& status) {
    const std::uint64_t next = edition_.load(std::memory_order_relaxed) + 1;
    const auto words = std::bit_cast<Words>(status);
    for (std::size_t i = 0; i < words.size(); i++) {
      copies_[next % 2][i].store(words[i], std::memory_order_release);
    }
    edition_.store(next, std::memory_order_release);
  }

  PeStatus read() const {
    for (Words words;;) {
      const std::uint64_t edition = edition_.load(std::memory_order_acquire);
      for (std::size_t i = 0; i < words.size(); i++) {
        words[i] = copies_[edition % 2][i].load(std::memory_order_acquire);
      }
      if (edition_.load(std::memory_order_relaxed) != edition) continue;
      auto status = std::bit_cast<PeStatus>(words);
      status.presence = presence;
      return status;
    }
  }

  // Any thread may change this, and read() includes it.
  std::atomic<Presence> presence;

 private:
  using Words = std::array<std::uint64_t, sizeof(PeStatus) / sizeof(std::uint64_t)>;

  // The writer fills the copy that readers were not sent to.
  std::atomic<std::uint64_t> edition_;
  std::array<std::array<std::atomic<std::uint64_t>, std::tuple_size_v<Words>>, 2> copies_;
};

}  // namespace sundog
