// Through the library's own loader of the driver, so that no toolkit is needed here either.
#include "bench/pe/processor.h"

#include <array>
#include <cstdlib>
#include <cstring>

#include "base/error.h"
#include "base/log.h"
#include "cuda/cuda.h"
#include "cuda/driver.h"

namespace sundog::bench {
namespace {

using cuda::driver;

std::string model_of(int ordinal) {
  std::array<char, 128> model{"a GPU"};
  driver().cuDeviceGetName(model.data(), model.size() - 1, ordinal);
  return model.data();
}

}  // namespace

Processor::Processor(int pe_on_node) {
  const int gpus = cuda::count_gpus();
  if (gpus == 0) return;
  cuda::check(driver().cuCtxPushCurrent(cuda::context_of(pe_on_node % gpus)), "choose a GPU");
  cuda::check(driver().cuStreamCreateWithPriority(&stream_, CU_STREAM_NON_BLOCKING, 0),
              "create a stream");
  name_ = model_of(pe_on_node % gpus);
}

void Processor::start_copy(void* dest, const void* source, std::size_t bytes) const {
  if (!is_gpu()) {
    std::memcpy(dest, source, bytes);
    return;
  }
  cuda::check(driver().cuMemcpyAsync(cuda::device_pointer(dest), cuda::device_pointer(source),
                                     bytes, stream_),
              "start a copy");
}

void Processor::finish() const {
  if (is_gpu()) cuda::check(driver().cuStreamSynchronize(stream_), "complete work on the GPU");
}

std::shared_ptr<float> Processor::host_memory(std::size_t bytes, bool is_pinned) const {
  constexpr std::size_t kPage = 64 << 10;
  bytes = (bytes / kPage + 1) * kPage;
  std::shared_ptr<float> memory(static_cast<float*>(std::aligned_alloc(kPage, bytes)), std::free);
  if (!memory)
    fail(Cause::kSystem, "there is no room for {} on the host; lower -e", format_bytes(bytes));
  if (!is_pinned) return memory;
  cuda::check(driver().cuMemHostRegister(memory.get(), bytes, 0), "pin host memory");
  return {memory.get(), [memory](float* address) { driver().cuMemHostUnregister(address); }};
}

}  // namespace sundog::bench
