#pragma once

#include "api/shmem/active_sets.h"
#include "api/shmem/contexts.h"
#include "host/globals.h"
#include "shmem/job.h"
#include "shmem/observer.h"

namespace sundog::openshmem {

// A job whose heap is in host memory from the start, and whose global variables are symmetric.
class Job final : public shmem::Job {
 public:
  static constexpr shmem::Face kFace = shmem::Face::kOpenShmem;

  // Collective.
  Job(World::Options options, Heap::Limit limit, int thread_level);

  int thread_level() const { return thread_level_; }
  Contexts& contexts() { return contexts_; }

  // The team for a collective on an active set, with this work array.
  ActiveSets::Lease team_of(ActiveSet set, const long* sync);

 private:
  int thread_level_;
  bool any_pe_has_threads_;
  host::Globals globals_;
  Contexts contexts_;
  ActiveSets active_sets_;
};

// Null outside init and finalize.
inline Job* current_job = nullptr;

}  // namespace sundog::openshmem
