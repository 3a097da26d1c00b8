// A halo exchange on a GPU: by the library's kernels, or by all the blocks of a program's own.
#pragma once

#include "sundog/device/kernel_state.h"
#include "sundog/halo/exchange.h"

namespace sundog::device {

// As halo::Exchange describes one.
struct HaloPort {
  arch::Gpu gpu;
  rma::ProxyFifo* fifo;

  static constexpr bool kAlternates = true;

  // For this GPU, the end of the kernel before has done so, or GridHaloCaller::begin().
  SUNDOG_INLINE void release_fields() const {
    if (gpu.scope != arch::Scope::kGpu) arch::fence_release(gpu.scope);
  }

  struct Work {
    halo::Box boxes;  // a tile has at most one
    halo::Neighbour neighbour;
  };

  // Into shared memory. Left where they are, each acquire would have them fetched again.
  static SUNDOG_INLINE const Work& fetch(const halo::View& view, const halo::Tile& tile) {
    __shared__ Work work;
    constexpr unsigned kWord = sizeof(std::uint64_t);
    arch::Block::sync();
    for (unsigned i = arch::Block::rank(); i < sizeof work / kWord; i += arch::Block::size()) {
      const bool is_of_box = i < sizeof work.boxes / kWord;
      const bool exists = is_of_box ? tile.boxes != 0 : tile.neighbour != halo::Tile::kSelf;
      const char* const from =
          is_of_box
              ? reinterpret_cast<const char*>(view.boxes + tile.first_box)
              : reinterpret_cast<const char*>(view.neighbours + tile.neighbour) - sizeof work.boxes;
      reinterpret_cast<std::uint64_t*>(&work)[i] =
          exists ? reinterpret_cast<const std::uint64_t*>(from)[i] : 0;
    }
    arch::Block::sync();
    return work;
  }

  static SUNDOG_INLINE std::uint64_t broadcast(std::uint64_t word) {
    __shared__ std::uint64_t shared;
    if (arch::Block::rank() == 0) shared = word;
    arch::Block::sync();
    return shared;  // the next fetch() comes before the next store
  }

  SUNDOG_INLINE void put_signal(const halo::Neighbour& to, std::size_t offset, std::size_t bytes,
                                std::uint64_t step) const {
    const auto thread = arch::group_of<arch::Thread>(gpu);
    if (bytes != 0) {
      rma::request_by_address(fifo, gpu.call, rma::Request::kPut, /*is_awaited=*/false, to.pe,
                              to.remote_inbox + offset, to.outbox.start + offset, 0, 0, bytes, 1);
    }
    rma::request</*Fetches=*/false>(fifo, gpu.call, to.pe, to.remote_signal,
                                    rma::signal_of(thread, nullptr, step, rma::kSignalSet));
  }

  // A block that waited would hold a multiprocessor that the sender may need.
  static SUNDOG_INLINE void before_receiving(const std::uint64_t* /*arrival*/) {}
};

template <class Group>
SUNDOG_INLINE halo::Exchange<Group, HaloPort> exchange_by(arch::Gpu gpu, const halo::View& view,
                                                          const halo::Fields& fields) {
  gpu.serves_inbox = true;
  return {arch::group_of<Group>(gpu), {gpu, view.fifo}, view, fields};
}

SUNDOG_INLINE halo::Share share_of_block() {
  return {(blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x,
          gridDim.x * gridDim.y * gridDim.z};
}

// A call that every thread of a program's kernel makes. Its blocks must all be resident.
class GridHaloCaller {
 public:
  SUNDOG_INLINE GridHaloCaller(const KernelState& job, const char* call, const void* view)
      : block_(arch::group_of<arch::Block>({job.device_status, call, job.scope})),
        view_(static_cast<const halo::View*>(view)) {
    if (view_ == nullptr) block_.fail({arch::Problem::kHaloPlan, {}});
  }

  // After the barrier, every block has finished with the fields.
  SUNDOG_INLINE void begin(void* const* fields) const {
    if (is_first_thread()) {
      set_begun(1);
      view_->set(view_->state->fields, fields);
    }
    barrier();
    if (block_.rank() == 0) arch::fence_release(arch::Scope::kGpu);
    exchange().send(share_of_block());
  }

  SUNDOG_INLINE void end() const {
    const auto step = exchange();
    if (is_first_thread()) {
      set_begun(0);
      step.count_for(view_->release);
    }
    if (share_of_block().index == 0) {
      block_.sync();
      step.await();
    }
    const bool must_unpack = view_->must_unpack(view_->state->fields);
    barrier();
    if (!must_unpack) return;
    step.unpack(share_of_block());
    barrier();
  }

 private:
  SUNDOG_INLINE bool is_first_thread() const {
    return share_of_block().index == 0 && block_.rank() == 0;
  }

  SUNDOG_INLINE halo::Exchange<arch::Block, HaloPort> exchange() const {
    return exchange_by<arch::Block>(block_, *view_, view_->state->fields);
  }

  SUNDOG_INLINE void set_begun(std::uint32_t has_begun) const {
    if (view_->state->has_begun == has_begun) block_.fail({arch::Problem::kHaloOrder, {has_begun}});
    view_->state->has_begun = has_begun;
  }

  SUNDOG_INLINE void barrier() const {
    constexpr auto kScope = arch::Scope::kGpu;
    halo::State& state = *view_->state;
    block_.sync();
    if (block_.rank() == 0 && share_of_block().count > 1) {
      const std::uint32_t passed = arch::load_relaxed(&state.barriers, kScope);
      if (halo::is_last(&state.at_barrier, share_of_block().count, kScope)) {
        arch::store_release(&state.barriers, passed + 1, kScope);
      }
      arch::wait(block_, arch::kAnyPe,
                 [&] { return arch::load_acquire(&state.barriers, kScope) != passed; });
    }
    block_.sync();
  }

  const arch::Block block_;
  const halo::View* const view_;
};

}  // namespace sundog::device
