#pragma once

#include "shmem/host_caller.h"

namespace sundog::openshmem {

// A lock in one symmetric word that starts as zero. It is a ticket lock on PE 0's copy, so it
// serves in the order of arrival, and the threads of one PE may compete for it too.
class Lock {
 public:
  Lock(const shmem::HostVerbs& verbs, World& world, void* word)
      : verbs_(verbs), world_(world), word_(static_cast<std::uint64_t*>(word)) {}

  void acquire() const;
  bool try_acquire() const;
  // Completes this PE's transfers first. Throws unless this PE holds the lock.
  void release() const;

 private:
  struct State;
  State decode(std::uint64_t bits) const;
  std::uint64_t load() const;
  std::uint64_t add(std::uint64_t difference) const;

  const shmem::HostVerbs& verbs_;
  World& world_;
  std::uint64_t* word_;
};

}  // namespace sundog::openshmem
