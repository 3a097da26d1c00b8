// The GPU that the CPU target claims to be, and the machine that it really has.
#pragma once

#include <cstddef>
#include <vector>

#include "base/settings.h"
#include "vector_types.h"

namespace sundog::cpu_cuda {

constexpr unsigned kMaxBlockThreads = 1024;
constexpr dim3 kMaxBlock(1024, 1024, 64);
constexpr dim3 kMaxGrid(0x7fffffff, 0xffff, 0xffff);
constexpr std::size_t kUsualSharedBytes = 48 << 10;  // more takes cudaFuncSetAttribute
constexpr std::size_t kMaxSharedBytes = 227 << 10;

// For the blocks that are resident on one multiprocessor.
struct Room {
  unsigned threads;
  unsigned blocks;
};
constexpr Room kMultiprocessor{2048, 32};
// What occupancy is reported as, as for a kernel with many registers. Programs size their grids by
// it, and each resident block takes an OS thread.
constexpr Room kOccupancy{2048, 2};

const Settings& settings();
inline unsigned multiprocessor_count() { return settings().cpu_multiprocessors; }
inline bool has_peer_access() { return settings().cpu_links != CpuLinks::kNone; }
inline bool has_native_atomics() { return settings().cpu_links == CpuLinks::kNvlink; }

// SUNDOG_CPU_DEVICES, or one for each process that the launcher put on this node, unless
// CUDA_VISIBLE_DEVICES chooses. By ordinal, the numbers that are the same in every process.
std::vector<int> visible_devices();

unsigned core_count();
std::size_t memory_bytes();

// "PE 2: " by the launcher's word, or nothing.
const char* speaker();

// Passes the time for a thread that has looked `polls` times in vain, as `others` may be doing.
void rest(unsigned polls, unsigned others = 0);

}  // namespace sundog::cpu_cuda
