// The jobs of a checked process, and its exit.
#pragma once

#include "check/regions.h"

namespace sundog::check {

// Null outside NVSHMEM's init and finalize.
shmem::Job* nvshmem_job();

// Whether NVIDIA's NVSHMEM would have it on the GPU, and the user has not asked otherwise.
bool is_for_gpu(const Region& region);

// For each unit that holds NVSHMEM's device API, checked or not.
void add_unit();

}  // namespace sundog::check
