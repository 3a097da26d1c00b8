#include "api/nvshmem/gpu_heap_guard.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace sundog::nvshmem {
namespace {

// All that the handler needs is ready beforehand, since it may neither allocate nor format.
std::uintptr_t heap_start;
std::size_t heap_bytes;
std::array<char, 256> message;
std::size_t message_bytes;
struct sigaction previous;

// On return the access is made again, and the previous handler, or the default, has its turn.
void explain(int number, siginfo_t* info, void* /*context*/) {
  if (arch::address_of(info->si_addr) - heap_start < heap_bytes) {
    std::ignore = write(STDERR_FILENO, message.data(), message_bytes);
  }
  sigaction(number, &previous, nullptr);
  if (info->si_code <= 0) raise(number);  // it was sent, so it would not come again
}

}  // namespace

GpuHeapGuard::GpuHeapGuard(const rma::SegmentView& heap, int pe, int pes) {
  heap_start = arch::address_of(heap.slots);
  heap_bytes = heap.stride * pes;
  message_bytes =
      fmt::format_to_n(message.data(), message.size(),
                       "sundog: PE {}: host code touched the symmetric heap, which is on "
                       "the GPU; use cudaMemcpy or a kernel, or set SUNDOG_HEAP=host\n",
                       pe)
          .size;
  struct sigaction action {};
  action.sa_sigaction = explain;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &action, &previous);
}

GpuHeapGuard::~GpuHeapGuard() {
  heap_bytes = 0;
  struct sigaction current {};
  sigaction(SIGSEGV, nullptr, &current);
  if (current.sa_sigaction == explain) sigaction(SIGSEGV, &previous, nullptr);
}

}  // namespace sundog::nvshmem
