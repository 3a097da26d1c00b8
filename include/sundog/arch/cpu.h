// The group of one CPU thread.
#pragma once

#include <alloca.h>
#include <sched.h>
#ifdef __x86_64__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <thread>

#include "sundog/arch/fault.h"
#include "sundog/arch/ordering.h"
#include "sundog/arch/reduction.h"
#include "sundog/arch/tiles.h"
#include "sundog/arch/tuning.h"

namespace sundog::arch {

// Keeps a long wait on record, for stall reports.
struct WaitRecord {
  virtual ~WaitRecord() = default;
  virtual void note(const Awaited& awaited) = 0;
  std::atomic<std::uint64_t> vain_looks{0};
};

// What a CPU thread turns to when a wait drags on or a call is wrong.
class WaitHooks {
 public:
  // Throws if the job has failed. Otherwise says whether `pe` has gone, and so will never answer.
  virtual bool has_gone(int pe) const = 0;
  virtual std::unique_ptr<WaitRecord> record_wait(
      int pe, std::chrono::steady_clock::time_point since) const = 0;
  [[noreturn]] virtual void fail_for_absence(int pe) const = 0;
  [[noreturn]] virtual void fail(const Fault& fault) const = 0;

 protected:
  ~WaitHooks() = default;
};

// Reduces `bytes` from each of the sources, in their order, into every destination.
using ReduceLoop = void (*)(Reduction reduction, char* const* dests, int dest_count,
                            const char* const* sources, int source_count, std::size_t bytes);

struct Cpu {
  // Release and acquire are nearly free here, so one flag can cover a whole message.
  static constexpr bool kFlagInData = false;
  static constexpr bool kCompares = true;
  static constexpr std::size_t kPacketTraffic = kCpuPacketTraffic;
  static constexpr std::size_t kMaxTile = std::size_t{1} << 62;
  static constexpr Scope scope = Scope::kSystem;

  const WaitHooks* hooks = nullptr;
  ReduceLoop reduce_loop = nullptr;  // from choose_reduce_loop() in cpu_reduce.h
  bool crowded = false;              // there are more PEs than cores

  static constexpr unsigned rank() { return 0; }
  static constexpr unsigned size() { return 1; }
  static constexpr void sync() {}
  static constexpr void sync_or_end() {}
  static constexpr void end_if_given_up() {}
  static constexpr bool all(bool mine) { return mine; }

  [[noreturn]] void fail(const Fault& fault) const {
    hooks->fail(fault);
    __builtin_unreachable();
  }

  // For a poll that found nothing, and that the program will probably repeat.
  void give_way() const {
    if (crowded) sched_yield();
  }

  // Differs from call to call, to take turns fairly.
  static unsigned arbitrary() {
    thread_local std::uint64_t state = 0;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return static_cast<unsigned>(state >> 33);
  }

  class Backoff;
};

// For each turn of a loop that spins.
inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// Spins briefly, then yields, then sleeps. A put is a plain store and wakes nobody, so a sleeper
// naps for a small part of the time that it has already waited.
class Cpu::Backoff {
 public:
  void pause(const Cpu& cpu, int pe, const Awaited* awaited = nullptr) {
    if (!cpu.crowded && spins_ < kSpins) {
      spins_++;
      return relax();
    }
    rest(*cpu.hooks, pe, awaited);
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr int kSpins = 256;
  static constexpr Clock::duration kYieldFor = std::chrono::milliseconds(2);
  static constexpr Clock::duration kLongestNap = std::chrono::milliseconds(5);

  [[gnu::noinline]] void rest(const WaitHooks& hooks, int pe, const Awaited* awaited) {
    const Clock::time_point now = Clock::now();
    if (since_ == Clock::time_point()) since_ = now;
    const bool is_long = now - since_ >= kYieldFor;
    if (!record_ && (is_long || gone_)) record_ = hooks.record_wait(pe, since_);
    if (record_) record_->vain_looks++;
    if (record_ && awaited != nullptr) record_->note(*awaited);

    // A peer may answer and then leave, so the caller gets one more look after it has gone.
    if (gone_) hooks.fail_for_absence(pe);
    gone_ = hooks.has_gone(pe);

    if (is_long) {
      std::this_thread::sleep_for(std::min((now - since_) / 32, kLongestNap));
    } else {
      sched_yield();
    }
  }

  int spins_ = 0;
  bool gone_ = false;
  Clock::time_point since_;
  std::unique_ptr<WaitRecord> record_;
};

// Asks for the cache lines that are about to be written. Stores leave a core in order, so by
// themselves they would fetch only a few at a time from the peer that last read them.
inline void claim_lines(const char* start, std::size_t bytes) {
  for (std::size_t at = 0; at < bytes; at += kCpuLine) {
#ifdef __x86_64__
    asm("prefetchw %0" : : "m"(start[at]));  // the builtin needs a flag, or it asks only to read
#else
    __builtin_prefetch(start + at, /*for writing*/ 1);
#endif
  }
}

// Forwards. glibc too would bypass the caches, but only for a size that it derives from the whole
// machine's, which may be hundreds of MiB.
[[gnu::noinline]] inline void copy_past_caches(char* dest, const char* source, std::size_t bytes) {
  std::size_t at = 0;
#ifdef __x86_64__
  at = (0 - address_of(dest)) % kCpuLine;
  std::memmove(dest, source, at);
  for (; at + kCpuLine <= bytes; at += kCpuLine) {
    const auto* const from = reinterpret_cast<const __m128i*>(source + at);
    auto* const to = reinterpret_cast<__m128i*>(dest + at);
    for (int i = 0; i < 4; i++) _mm_stream_si128(to + i, _mm_loadu_si128(from + i));
  }
  _mm_sfence();  // unlike other stores, these could be overtaken by a later release
#endif
  std::memmove(dest + at, source + at, bytes - at);
}

inline void copy(const Cpu& /*cpu*/, void* dest, const void* source, std::size_t bytes) {
  if (bytes == 0 || dest == source) return;
  if (bytes > kCpuLine && bytes <= kCpuClaimBytes) claim_lines(static_cast<char*>(dest), bytes);
  if (address_of(dest) - address_of(source) < bytes) {
    std::memmove(dest, source, bytes);  // backwards
    return;
  }
  auto* const to = static_cast<char*>(dest);
  const auto* const from = static_cast<const char*>(source);
  if (bytes >= kCpuStreamedBytes) return copy_past_caches(to, from, bytes);
  // For more than the L2 cache holds, glibc turns to loops that are up to a third slower.
  constexpr std::size_t kPiece = 256 << 10;
  for (std::size_t at = 0; at < bytes; at += kPiece) {
    std::memmove(to + at, from + at, std::min(kPiece, bytes - at));
  }
}

inline void copy_leanly(const Cpu& cpu, void* dest, const void* source, std::size_t bytes) {
  copy(cpu, dest, source, bytes);
}

template <class Dests, class Sources>
void reduce(const Cpu& cpu, Reduction reduction, Dests dests, Sources sources, Tiles tiles) {
  auto** to = static_cast<char**>(alloca(dests.count() * sizeof(char*)));
  auto** from = static_cast<const char**>(alloca(sources.count() * sizeof(char*)));
  tiles.for_each([&](std::size_t at, std::size_t bytes) {
    for (int i = 0; i < dests.count(); i++) to[i] = dests(i) + at;
    for (int i = 0; i < sources.count(); i++) from[i] = sources(i) + at;
    cpu.reduce_loop(reduction, to, dests.count(), from, sources.count(), bytes);
  });
}

}  // namespace sundog::arch
