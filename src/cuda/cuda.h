// All that the rest of Sundog knows of CUDA. A build without a toolkit has only the CPU target.
#pragma once

#include <functional>
#include <memory>

#include "core/gpu.h"

struct CUctx_st;

namespace sundog {
class World;
}

namespace sundog::cuda {

// Whether the calling thread has chosen a GPU. This does not load or start the driver.
bool has_context();

// Whether the program was built for the CPU target.
bool is_cpu_target();

// Starts the driver, if there is one.
int count_gpus();

using Context = CUctx_st*;
Context context_of(int ordinal);
// The calling thread's, or the first GPU's if it has chosen none.
Context chosen_context();
void choose_gpu(int ordinal);

// Calls `use` with the context current, and leaves the thread as it was.
void with_context(Context context, const std::function<void()>& use);
// The same for a `use` that may allocate and wait without spoiling the program's stream captures.
// The context may be null, for no GPU.
void beside_captures(Context context, const std::function<void()>& use);

// Loads every kernel of the module that holds `function`, if the driver is new enough to list them.
void load_kernels_beside(void* function);

// Where a variable lies in code that the program loaded into the current context, or null.
enum class Code { kModule, kLibrary };
void* find_variable(Code kind, void* code, const char* name);

GpuBuffer allocate(Context context, std::size_t bytes);
// Whole granules, which Segment::register_buffer() accepts. Freeing them waits for no kernel.
GpuBuffer allocate_shareable(Context context, std::size_t bytes);
// Whether an address lies in one of those.
bool is_own_allocation(const void* address);

// This does not load or start the driver.
std::optional<CudaMemory> find_cuda_memory(const void* address);

// For after the program has freed or unmapped memory. Peers that map it let go of it, so that it is
// back with the GPU on return. Without this that happens some milliseconds later.
void release_freed(const void* start, std::size_t bytes);

// Where a world's kernels find their symmetric heap. A communicator has none.
enum class HeapPlace : std::uint8_t { kNone, kGpu, kHost };

// Collective. With a heap, a kernel's fault ends the CUDA context, so that its results are never
// used.
std::unique_ptr<Gpu> make_gpu(World& world, Context context, HeapPlace heap);

}  // namespace sundog::cuda
