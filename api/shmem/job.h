#pragma once

#include "host/globals.h"
#include "runtime/active_sets.h"
#include "runtime/contexts.h"
#include "runtime/job.h"

namespace sundog::openshmem {

// A job whose heap is in host memory from the start, and whose global variables are symmetric.
class Job final : public runtime::Job {
 public:
  // Collective.
  Job(World::Options options, Heap::Limit limit, int thread_level);

  int thread_level() const { return thread_level_; }
  runtime::Contexts& contexts() { return contexts_; }

  // The team for a collective on an active set, with this work array.
  runtime::ActiveSets::Lease team_of(runtime::ActiveSet set, const long* sync);

 private:
  int thread_level_;
  bool any_pe_has_threads_;
  host::Globals globals_;
  runtime::Contexts contexts_;
  runtime::ActiveSets active_sets_;
};

// Null outside init and finalize.
inline Job* current_job = nullptr;

}  // namespace sundog::openshmem
