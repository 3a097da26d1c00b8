// The CUDA layer of a build without a toolkit.
#include "base/error.h"
#include "cuda/gpu.h"

namespace sundog::cuda {
namespace {

[[noreturn]] void refuse() {
  fail(Cause::kGpu, "this Sundog was built without CUDA; put nvcc on the PATH and build it again");
}

}  // namespace

int count_gpus() { return 0; }

void borrow_first_gpu(const std::function<void()>& /*use*/) { refuse(); }

Context context_of(int /*ordinal*/) { refuse(); }

Context chosen_context() { refuse(); }

GpuBuffer allocate(Context /*context*/, std::size_t /*bytes*/) { refuse(); }

std::unique_ptr<Executor> make_executor(World& /*world*/, Context /*context*/, bool /*may_trap*/) {
  refuse();
}

}  // namespace sundog::cuda
