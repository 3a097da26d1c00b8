// Where a job's symmetric blocks came from, so that a report can say what an address is.
#pragma once

#include <fmt/core.h>

#include <map>
#include <mutex>

#include "monitor/call_site.h"

namespace sundog {

class Allocations {
 public:
  // `call` is a literal.
  void add(const void* start, std::size_t bytes, const char* call, CallSite site) {
    const Block block{bytes, call, site};
    const std::lock_guard lock(mutex_);
    blocks_[static_cast<const char*>(start)] = block;
  }

  void remove(const void* start) {
    const std::lock_guard lock(mutex_);
    blocks_.erase(static_cast<const char*>(start));
  }

  // "offset 40 of the 64 bytes from nvshmem_calloc at halo.cu:14", or nothing.
  std::string place_of(const void* address) const {
    std::unique_lock lock(mutex_);
    const auto next = blocks_.upper_bound(static_cast<const char*>(address));
    if (next == blocks_.begin()) return "";
    const auto [start, block] = *std::prev(next);
    lock.unlock();
    const std::size_t offset = static_cast<const char*>(address) - start;
    if (offset >= block.bytes) return "";
    return fmt::format("offset {} of the {} bytes from {} at {}", offset, block.bytes, block.call,
                       block.site.text());
  }

 private:
  struct Block {
    std::size_t bytes;
    const char* call;
    CallSite site;
  };

  mutable std::mutex mutex_;
  std::map<const char*, Block> blocks_;
};

}  // namespace sundog
