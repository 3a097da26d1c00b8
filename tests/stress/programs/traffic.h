// Collectives and transfers whose results are checked at once. Only a team's members call these.
#pragma once

#include <nccl.h>

#include "dice.h"

namespace checks {
class Bench;
}

namespace stress {

struct Team;

// The most that one buffer of a call holds.
constexpr std::size_t kMaxBytes = 1 << 20;

void nvshmem_traffic(const Team& team, const checks::Bench& bench, Dice& dice);

// `heap` is symmetric, and has kShmemBytes.
constexpr std::size_t kShmemBytes = 2 * kMaxBytes + 256;
void shmem_traffic(const Team& team, void* heap, Dice& dice);

void nccl_traffic(ncclComm_t comm, Dice& dice);

}  // namespace stress
