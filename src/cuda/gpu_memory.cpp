#include "cuda/gpu_memory.h"

#include "base/error.h"
#include "cuda/virtual_memory.h"

namespace sundog::cuda {
namespace {

void zero_on_gpu(const Device& device, void* address, std::size_t bytes) {
  const ContextScope scope(device.context());
  check(driver().cuMemsetD8Async(device_pointer(address), 0, bytes, device.stream().get()),
        "clear GPU memory");
  device.stream().synchronize();
}

class GpuSegment final : public Segment {
 public:
  GpuSegment(const Device& device, std::unique_ptr<AddressRange> range, std::size_t stride)
      : Segment(range->start(), stride), device_(device), range_(std::move(range)) {}

  bool commit(Team& team, std::size_t offset, std::size_t bytes) override {
    const ContextScope scope(device_.context());
    const int own = team.p2p_team().rank();
    const Descriptor mine = range_->create(own * stride() + offset, bytes);
    if (mine) zero_on_gpu(device_, slot(own) + offset, bytes);
    return exchange(team, offset, bytes, mine);
  }

  bool register_buffer(Team& team, std::size_t offset, std::size_t bytes, void* buffer) override {
    const ContextScope scope(device_.context());
    return exchange(team, offset, bytes,
                    range_->alias(team.p2p_team().rank() * stride() + offset, bytes, buffer));
  }

  void unregister_buffer(Team& team, std::size_t offset) override {
    const ContextScope scope(device_.context());
    for (int rank = 0; rank < team.p2p_team().size(); rank++)
      range_->unmap(rank * stride() + offset);
  }

 private:
  // Maps every peer's part, or undoes this PE's if any has none.
  bool exchange(Team& whole, std::size_t offset, std::size_t bytes, const Descriptor& mine) {
    Team& team = whole.p2p_team();
    if (!whole.all(static_cast<bool>(mine))) {
      if (mine) range_->unmap(team.rank() * stride() + offset);
      return false;
    }
    team.exchange_descriptors([&](int /*to*/) -> const Descriptor& { return mine; },
                              [&](int from, const Descriptor& theirs) {
                                range_->import(from * stride() + offset, bytes, theirs,
                                               team.world().peers().name_of(team.pe_of(from)));
                              });
    return true;
  }

  const Device& device_;
  std::unique_ptr<AddressRange> range_;
};

class MappedSegment final : public Segment {
 public:
  MappedSegment(const Device& device, std::unique_ptr<Segment> host)
      : Segment(host->slot(0), host->stride()), device_(device), host_(std::move(host)) {}
  ~MappedSegment() override { unpin_from(0); }

  bool commit(Team& team, std::size_t offset, std::size_t bytes) override {
    const ContextScope scope(device_.context());
    const std::size_t before = pinned_.size();
    bool pinned = host_->commit(team, offset, bytes);
    for (int rank = 0; pinned && rank < team.p2p_team().size(); rank++) {
      pinned = driver().cuMemHostRegister(slot(rank) + offset, bytes,
                                          CU_MEMHOSTREGISTER_DEVICEMAP) == CUDA_SUCCESS;
      if (pinned) pinned_.push_back(slot(rank) + offset);
    }
    if (team.all(pinned)) return true;
    unpin_from(before);
    return false;
  }

  // cudaMemcpy refuses a range that lies across two registrations.
  bool is_seamless() const override { return false; }

 private:
  void unpin_from(std::size_t first) {
    const ContextScope scope(device_.context());
    for (; pinned_.size() > first; pinned_.pop_back()) driver().cuMemHostUnregister(pinned_.back());
  }

  const Device& device_;
  std::unique_ptr<Segment> host_;
  std::vector<char*> pinned_;
};

}  // namespace

// A whole GPU, even where PEs share one: commit() finds out what is really free.
std::size_t GpuMemory::capacity(int /*pes*/) const {
  std::size_t bytes = 0;
  check(driver().cuDeviceTotalMem(&bytes, device_.ordinal()), "measure the GPU's memory");
  return bytes;
}

std::unique_ptr<Segment> GpuMemory::reserve(Team& team, std::size_t slot_bytes) {
  const ContextScope scope(device_.context());
  auto range = std::make_unique<AddressRange>(device_.context(),
                                              rma::bytes_of(slot_bytes, team.p2p_team().size()));
  return std::make_unique<GpuSegment>(device_, std::move(range), slot_bytes);
}

void GpuMemory::zero(void* address, std::size_t bytes) { zero_on_gpu(device_, address, bytes); }

std::unique_ptr<Segment> MappedMemory::reserve(Team& team, std::size_t slot_bytes) {
  if (device_.status_on_gpu() != device_.device_status()) {
    fail(Cause::kGpu,
         "this GPU maps host memory at other addresses, as under WSL2, so its kernels cannot use a "
         "heap there; call cudaSetDevice before the first nvshmem_malloc, and unset SUNDOG_HEAP");
  }
  return std::make_unique<MappedSegment>(device_, host_.reserve(team.p2p_team(), slot_bytes));
}

}  // namespace sundog::cuda
