// The collectives that only OpenSHMEM has, for memory that the host can address. Each opens with a
// handshake that compares the call, gets from or puts to its peers, and closes with
// another. The call's buffers are still the program's own pointers.
#pragma once

#include "shmem/host_caller.h"

namespace sundog::openshmem {

// An allgather in which each PE has a count of its own.
void collect(const shmem::HostCaller& caller, const shmem::Job& job, const Team& team,
             coll::Call call);

// An all-to-all whose elements lie a stride apart. The strides count in elements.
void alltoall_strided(const shmem::HostCaller& caller, const shmem::Job& job, const Team& team,
                      coll::Call call, std::ptrdiff_t dest_stride, std::ptrdiff_t source_stride);

// Gives each rank the sum of the ranks before it, and for an inclusive scan of itself too.
void scan(const shmem::HostCaller& caller, const shmem::Job& job, const Team& team,
          coll::Call call);

// A broadcast that leaves the root's destination alone.
void broadcast_to_others(const shmem::HostCaller& caller, const shmem::Job& job, const Team& team,
                         coll::Call call);

}  // namespace sundog::openshmem
