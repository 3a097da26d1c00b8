// What peers on the network may do to this PE's memory, on the host and on its GPU.
#pragma once

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <span>

#include "core/gpu.h"
#include "net/network.h"

namespace sundog {

class RemoteAccess final : public Network::LocalMemory {
 public:
  // `gpu` is null until the world has one.
  explicit RemoteAccess(const std::atomic<Gpu*>& gpu) : gpu_(gpu) {}

  // Opens a segment to the network, and gives the view its number. PEs add their segments in one
  // order, from one thread, and then synchronize before any is used.
  void add(rma::SegmentView& view, bool is_on_gpu = false) {
    view.number = count_.load(std::memory_order_relaxed);
    segments_.at(view.number) = {view, is_on_gpu};
    count_.store(view.number + 1, std::memory_order_release);
  }

  // Windows come and go, so they share one number, and each takes offsets that are never used
  // again. PEs add them in one order, with the same `extent`.
  RemoteAddress add_window(std::span<char> buffer, std::size_t extent, bool is_on_gpu) {
    const std::lock_guard lock(windows_mutex_);
    windows_[windows_end_] = {{.local = buffer.data(), .bytes = buffer.size()}, is_on_gpu};
    return {kWindows, std::exchange(windows_end_, windows_end_ + extent)};
  }

  void remove_window(RemoteAddress place) {
    const std::lock_guard lock(windows_mutex_);
    windows_.erase(place.offset);
  }

  // A GPU's atomics on host memory are atomic only against each other, so it does all the updates.
  Location locate(RemoteAddress place, std::size_t bytes, rma::Access access) override {
    const auto [view, is_on_gpu] = find(place);
    if (view.local == nullptr || bytes > view.bytes || place.offset > view.bytes - bytes) return {};
    char* const address = view.local + place.offset;
    const Gpu* gpu = access == rma::Access::kUpdate ? gpu_.load() : nullptr;
    return {address, is_on_gpu || (gpu != nullptr && gpu->is_cuda_memory(address))};
  }

  bool is_on_gpu(const void* address) override {
    return gpu_ != nullptr && gpu_.load()->net_proxy() != nullptr && proxy().is_on_gpu(address);
  }

  void copy_with_gpu(void* dest, const void* source, const rma::Strides& strides) override {
    proxy().copy(dest, source, strides);
  }

  std::uint64_t perform_on_gpu(const rma::Atomic& atomic) override {
    return proxy().perform(atomic);
  }

  bool is_open_to_rdma(const void* on_gpu) override { return proxy().is_open_to_rdma(on_gpu); }
  void flush_rdma_writes() override { proxy().flush_rdma_writes(); }

 private:
  using Entry = std::pair<rma::SegmentView, bool>;  // and whether it is on the GPU
  static constexpr std::uint32_t kWindows = 32;

  // For a window, it also makes the offset count from that.
  Entry find(RemoteAddress& place) {
    if (place.segment < count_.load(std::memory_order_acquire)) return segments_[place.segment];
    const std::lock_guard lock(windows_mutex_);
    const auto next = windows_.upper_bound(place.offset);
    if (place.segment != kWindows || next == windows_.begin()) return {};
    place.offset -= std::prev(next)->first;
    return std::prev(next)->second;
  }

  NetProxy& proxy() const { return *gpu_.load()->net_proxy(); }

  const std::atomic<Gpu*>& gpu_;
  std::array<Entry, kWindows> segments_;
  std::atomic<std::uint32_t> count_ = 0;
  std::mutex windows_mutex_;
  std::map<std::uint64_t, Entry> windows_;
  std::uint64_t windows_end_ = 0;
};

}  // namespace sundog
