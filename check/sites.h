// The places in a program that touch memory. An Access has room only for their numbers.
#pragma once

#include <array>
#include <atomic>
#include <climits>

#include "check/model/shadow.h"

namespace sundog::check {

enum class Runner : std::uint8_t { kHost, kStream, kKernel };

// How an access comes about.
struct Manner {
  enum Role : std::uint8_t {
    kProgram,    // a load or a store
    kImmediate,  // by a call, before it returns
    kPut,        // at the far end
    kDeferred,   // either end of a non-blocking get, or the near end of such a put
    kAtomic,
    kWait,
  };

  Role role = kProgram;
  // Atomics are atomic only among those that agree in these. A type of 0 agrees with any.
  std::uint8_t type = 0;
  std::uint8_t domain = 0;

  std::uint32_t key() const { return role << 16 | type << 8 | domain; }
};

struct Site {
  std::uint64_t offset;  // of the instruction, in its module's file
  std::uint16_t module;
  Manner manner;
  Runner runner;
  std::array<char, 66> call;
};

// A PE's, which only it writes. Others learn a number from an Access, which is stored later.
struct SiteTable {
  std::array<std::array<char, PATH_MAX>, 256> modules;
  std::array<Site, Access::kSites> sites;
};

// `call` is null for a load or a store, and otherwise lasts as long as the process.
unsigned site_for(const void* return_address, const char* call, Manner manner, Runner runner);

// Of any PE.
const Site& site_of(Access access);

// The sites of recent loads and stores.
class SiteCache {
 public:
  // 0 if there is none.
  unsigned find(const void* return_address) const {
    const std::uint64_t entry = entries_[place_of(return_address)].load(std::memory_order_acquire);
    const std::uint64_t site = entry ^ key_of(return_address);
    return site < Access::kSites ? site : 0;
  }
  void add(const void* return_address, unsigned site) {
    entries_[place_of(return_address)].store(key_of(return_address) | site,
                                             std::memory_order_release);
  }

 private:
  static constexpr std::size_t kEntries = 1 << 13;

  static std::uint64_t key_of(const void* address) {
    return reinterpret_cast<std::uintptr_t>(address) * Access::kSites;
  }
  static std::size_t place_of(const void* address) {
    return reinterpret_cast<std::uintptr_t>(address) % kEntries;
  }

  std::array<std::atomic<std::uint64_t>, kEntries> entries_;
};

extern SiteCache site_cache;

}  // namespace sundog::check
