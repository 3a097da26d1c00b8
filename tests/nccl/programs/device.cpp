#define SUNDOG_NO_CUDA_HEADERS  // those for narrow floats are slow to compile
#include "device.h"

#include <cstdlib>
#include <cstring>
#include <thread>

#ifdef SUNDOG_TEST_ON_GPU
#include <cuda_runtime_api.h>
#include <unistd.h>

#include <memory>
#include <stdexcept>

namespace checks::device {
namespace {

void must(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

}  // namespace

bool is_gpu() { return true; }

int select(int rank) {
  int count = 0;
  must(cudaGetDeviceCount(&count));
  must(cudaSetDevice(rank % count));
  return rank % count;
}

char* allocate(std::size_t bytes) {
  void* memory = nullptr;
  must(cudaMalloc(&memory, bytes));
  return static_cast<char*>(memory);
}

void release(char* memory) { must(cudaFree(memory)); }

std::size_t free_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  must(cudaMemGetInfo(&free, &total));
  return free;
}

cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

cudaStream_t per_thread_stream() { return cudaStreamPerThread; }

void synchronize(cudaStream_t stream) { must(cudaStreamSynchronize(stream)); }

void copy(void* dest, const void* source, std::size_t bytes, cudaStream_t stream) {
  synchronize(
      stream);  // a copy of pageable memory that waits would hold up other threads' launches
  must(cudaMemcpyAsync(dest, source, bytes, cudaMemcpyDefault, stream));
  synchronize(stream);
}

void delay(cudaStream_t stream, int milliseconds) {
  const auto sleep = [](void* time) {
    const std::unique_ptr<int> owned(static_cast<int*>(time));
    std::this_thread::sleep_for(std::chrono::milliseconds(*owned));
  };
  must(cudaLaunchHostFunc(stream, sleep, new int(milliseconds)));
}

void fill(void* dest, int byte, std::size_t bytes, cudaStream_t stream) {
  must(cudaMemsetAsync(dest, byte, bytes, stream));
}

bool reaches_host_memory() {
  int does = 0;
  must(cudaDeviceGetAttribute(&does, cudaDevAttrPageableMemoryAccess, 0));
  return does != 0;
}

cudaEvent_t new_event() {
  cudaEvent_t event = nullptr;
  must(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  return event;
}

void wait_for(cudaEvent_t event) { must(cudaEventSynchronize(event)); }

std::function<void()> capture(cudaStream_t stream, const std::function<void()>& calls) {
  // A global capture would forbid other ranks' threads their own calls.
  const bool is_only_rank = gettid() == getpid();
  must(cudaStreamBeginCapture(
      stream, is_only_rank ? cudaStreamCaptureModeGlobal : cudaStreamCaptureModeThreadLocal));
  calls();
  cudaGraph_t graph = nullptr;
  must(cudaStreamEndCapture(stream, &graph));
  cudaGraphExec_t runnable = nullptr;
  must(cudaGraphInstantiateWithFlags(&runnable, graph, 0));
  must(cudaGraphDestroy(graph));
  return [=] { must(cudaGraphLaunch(runnable, stream)); };
}

}  // namespace checks::device

#else

namespace checks::device {

bool is_gpu() { return false; }
int select(int /*rank*/) { return -1; }
char* allocate(std::size_t bytes) { return static_cast<char*>(std::aligned_alloc(256, bytes)); }
void release(char* memory) { std::free(memory); }
std::size_t free_bytes() { return 0; }
cudaStream_t new_stream() { return nullptr; }
cudaStream_t per_thread_stream() { return nullptr; }
void synchronize(cudaStream_t /*stream*/) {}

void copy(void* dest, const void* source, std::size_t bytes, cudaStream_t /*stream*/) {
  std::memcpy(dest, source, bytes);
}

void delay(cudaStream_t /*stream*/, int milliseconds) {
  std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
}

void fill(void* dest, int byte, std::size_t bytes, cudaStream_t /*stream*/) {
  std::memset(dest, byte, bytes);
}

bool reaches_host_memory() { return true; }
cudaEvent_t new_event() { return nullptr; }
void wait_for(cudaEvent_t /*event*/) {}

std::shared_ptr<char> allocate(Memory /*kind*/, std::size_t bytes) {
  return {allocate(bytes), release};
}

bool is_simulated() { return false; }
std::size_t used_bytes() { return 0; }

std::function<void()> capture(cudaStream_t /*stream*/, const std::function<void()>& calls) {
  return calls;
}

}  // namespace checks::device

#endif
