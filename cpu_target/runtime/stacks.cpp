#include "cpu_target/runtime/stacks.h"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>

#include "cpu_target/runtime/failure.h"
#include "cpu_target/runtime/machine.h"

namespace sundog::cpu_cuda {
namespace {

std::atomic<int> spare_guards = 8192;

}  // namespace

// An odd number of pages apart, the stacks spread over all sets of the TLB.
Stacks::Stacks(std::size_t bytes_each)
    : bytes_each_(bytes_each), stride_((bytes_each / kGap + 2) * kGap + getpagesize()) {
  void* slab = mmap(nullptr, kGap + kMaxBlockThreads * stride_, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  require(slab != MAP_FAILED, cudaErrorLaunchOutOfResources);
  slab_ = static_cast<char*>(slab);
  madvise(slab_, slot(kMaxBlockThreads) - slab_, MADV_NOHUGEPAGE);
}

Stacks::~Stacks() {
  munmap(slab_, slot(kMaxBlockThreads) - slab_);
  spare_guards += guards_;
}

std::span<char> Stacks::take(unsigned number) {
  if (number == prepared_) prepare(prepared_++);
  // Tops that differ within their pages spread over the sets of the cache.
  const std::size_t stagger = 64 * (1 + number * 7 % 32);
  return {slot(number) + kGap, slot(number + 1) - stagger};
}

// The lowest stack always has a guard, so that no overflow leaves the slab.
void Stacks::prepare(unsigned number) {
  canary(number) = kCanary;
  if (number != 0 && spare_guards <= 0) return;
  if (mprotect(slot(number), kGap, PROT_NONE) != 0) return;
  guards_++;
  spare_guards--;
}

}  // namespace sundog::cpu_cuda
