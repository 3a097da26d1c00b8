// The collectives that only OpenSHMEM has, for memory that the host can address. Each opens with a
// meeting that compares the call, gets from or puts to its peers, and closes with
// another. The call's buffers are still the program's own pointers.
#pragma once

#include "runtime/host_caller.h"

namespace sundog::runtime {

// An allgather in which each PE has a count of its own.
void collect(const HostCaller& caller, const Job& job, const Team& team, coll::Call call);

// An all-to-all whose elements lie a stride apart. The strides count in elements.
void alltoall_strided(const HostCaller& caller, const Job& job, const Team& team, coll::Call call,
                      std::ptrdiff_t dest_stride, std::ptrdiff_t source_stride);

// Gives each rank the sum of the ranks before it, and for an inclusive scan of itself too.
void scan(const HostCaller& caller, const Job& job, const Team& team, coll::Call call);

// A broadcast that leaves the root's destination alone.
void broadcast_to_others(const HostCaller& caller, const Job& job, const Team& team,
                         coll::Call call);

}  // namespace sundog::runtime
