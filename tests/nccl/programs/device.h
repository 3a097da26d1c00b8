// All that differs between the two builds of the checks: buffers in host memory with a null stream,
// or, with SUNDOG_TEST_ON_GPU, buffers on a GPU with streams and graphs.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "nccl.h"

namespace checks::device {

bool is_gpu();

// Makes the GPU of this rank the calling thread's, and returns its ordinal, or -1 for none.
int select(int rank);

char* allocate(std::size_t bytes);
void release(char* memory);
std::size_t free_bytes();

// These are only for a GPU, which may be the CPU target's.
bool is_simulated();
int multiprocessors();

enum class Memory {
  kUsual,
  kPrivate,  // no other process can map it
  kPieces,   // many allocations in one reservation, as in PyTorch's expandable segments
  kNccl,     // from ncclMemAlloc
};
constexpr std::size_t kPieceBytes = 2 << 20;
std::shared_ptr<char> allocate(Memory kind, std::size_t bytes);
void replace_piece(char* piece);
// By all the processes on a GPU. On the CPU target it is the device memory that this one maps.
std::size_t used_bytes();

cudaStream_t new_stream();
cudaStream_t per_thread_stream();
void synchronize(cudaStream_t stream);

// In either direction. It follows the stream's work, and is complete on return.
void copy(void* dest, const void* source, std::size_t bytes, cudaStream_t stream);

// These return at once.
void delay(cudaStream_t stream, int milliseconds);
void fill(void* dest, int byte, std::size_t bytes, cudaStream_t stream);

// Whether kernels can use ordinary host memory.
bool reaches_host_memory();

// Null where there is no GPU.
cudaEvent_t new_event();
void wait_for(cudaEvent_t event);

// Returns a function that queues again what `calls` queued on the stream.
std::function<void()> capture(cudaStream_t stream, const std::function<void()>& calls);

}  // namespace checks::device
