// The calls that change the symmetric heap. Each is collective, and includes a quiet. They give
// null for no bytes, and when the heap is exhausted.
#pragma once

#include "shmem/host_caller.h"

namespace sundog::shmem {

void* allocate(const HostCaller& call, std::size_t bytes,
               std::size_t alignment = Allocator::kGrain) noexcept;
void* allocate_zeroed(const HostCaller& call, std::size_t count, std::size_t width) noexcept;
void* reallocate(const HostCaller& call, void* block,
                 std::size_t bytes) noexcept;  // in host memory only
void release(const HostCaller& call, void* block) noexcept;

}  // namespace sundog::shmem
