#include "cuda/stream_barrier.h"

#include <algorithm>
#include <vector>

namespace sundog::cuda {
namespace {

constexpr std::size_t kMaxBatch = 255;

// A peer stores its count in a word of its own, and waits for its team's. An abort stores a count
// from the far future: waits compare cyclically.
constexpr std::uint32_t kFarFuture = 1U << 30;

}  // namespace

StreamBarrier::StreamBarrier(StreamBarriers& all, std::span<const coll::Member> members, int rank)
    : all_(all), members_(members), rank_(rank), marks_(all.status_page_.new_place_for_marks()) {
  const std::lock_guard lock(all_.mutex_);
  all_.barriers_.insert(this);
}

StreamBarrier::~StreamBarrier() {
  const std::lock_guard lock(all_.mutex_);
  all_.barriers_.erase(this);
}

CUdeviceptr StreamBarrier::word_of(int rank) const {
  return device_pointer(members_[rank].scratch + coll::scratch::kBarrierWord);
}

void StreamBarrier::pass(CUstream stream) {
  std::uint32_t count = 0;
  {
    const std::lock_guard lock(all_.mutex_);
    if (all_.is_open_) return;
    count = ++count_;
  }
  std::vector<CUstreamBatchMemOpParams> steps(1);
  steps[0].writeValue.operation = CU_STREAM_MEM_OP_WRITE_VALUE_32;
  steps[0].writeValue.address = word_of(rank_);
  steps[0].writeValue.value = count;
  // For stall reports, since a stream that waits cannot report itself.
  const auto mark = [&](std::uint64_t value) {
    auto& write = steps.emplace_back().writeValue;
    write.operation = CU_STREAM_MEM_OP_WRITE_VALUE_64;
    write.address = device_pointer(all_.status_page_.on_gpu(marks_));
    write.value64 = value;
  };
  for (int rank = 0; rank < std::ssize(members_); rank++) {
    if (rank == rank_) continue;
    mark(all_.status_page_.mark_for(members_[rank].pe, count));
    auto& wait = steps.emplace_back().waitValue;
    wait.operation = CU_STREAM_MEM_OP_WAIT_VALUE_32;
    wait.address = word_of(rank);
    wait.value = count;
    wait.flags = CU_STREAM_WAIT_VALUE_GEQ;
  }
  mark(0);
  for (std::size_t at = 0; at < steps.size(); at += kMaxBatch) {
    check(
        driver().cuStreamBatchMemOp(stream, std::min(kMaxBatch, steps.size() - at), &steps[at], 0),
        "queue a wait on the stream");
  }
}

void StreamBarriers::open_all() noexcept {
  const std::lock_guard lock(mutex_);
  is_open_ = true;
  for (const StreamBarrier* barrier : barriers_) {
    for (int rank = 0; barrier->count_ != 0 && rank < std::ssize(barrier->members_); rank++) {
      driver().cuMemsetD32Async(barrier->word_of(rank), barrier->count_ + kFarFuture, 1,
                                stream_.get());
    }
    // Before the stream barrier's memory can be unmapped.
    if (barrier->count_ != 0) driver().cuStreamSynchronize(stream_.get());
  }
}

}  // namespace sundog::cuda
