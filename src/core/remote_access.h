// What peers on the network may do to this PE's memory, on the host and on its GPU.
#pragma once

#include "core/gpu.h"
#include "net/segment_registry.h"

namespace sundog {

class RemoteAccess final : public Network::LocalMemory {
 public:
  // `gpu` is null until the world has one.
  RemoteAccess(const SegmentRegistry& segments, const std::atomic<Gpu*>& gpu)
      : segments_(segments), gpu_(gpu) {}

  // A GPU's atomics on host memory are atomic only against each other, so it does all the updates.
  Location locate(RemoteAddress place, std::size_t bytes, rma::Access access) override {
    Location location = segments_.locate(place, bytes);
    const Gpu* gpu = gpu_;
    location.is_on_gpu |=
        access == rma::Access::kUpdate && gpu != nullptr && gpu->is_cuda_memory(location.address);
    return location;
  }

  bool is_on_gpu(const void* address) override {
    return gpu_ != nullptr && proxy().is_on_gpu(address);
  }

  void copy_with_gpu(void* dest, const void* source, const rma::Strides& strides) override {
    proxy().copy(dest, source, strides);
  }

  std::uint64_t perform_on_gpu(const rma::Atomic& atomic) override {
    return proxy().perform(atomic);
  }

 private:
  NetProxy& proxy() const { return *gpu_.load()->net_proxy(); }

  const SegmentRegistry& segments_;
  const std::atomic<Gpu*>& gpu_;
};

}  // namespace sundog
