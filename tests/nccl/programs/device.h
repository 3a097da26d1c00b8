// All that differs between the two builds of the checks: buffers in host memory with a null stream,
// or, with SUNDOG_TEST_ON_GPU, buffers on a GPU with streams and graphs.
#pragma once

#include <cstddef>
#include <functional>

#include "nccl.h"

namespace checks::device {

bool is_gpu();

// Makes the GPU of this rank the calling thread's, and returns its ordinal, or -1 for none.
int select(int rank);

char* allocate(std::size_t bytes);
void release(char* memory);
std::size_t free_bytes();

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
