#include "shmem/job.h"

#include "sundog/openshmem/types.h"

namespace sundog::openshmem {

Job::Job(World::Options options, Heap::Limit limit, int thread_level)
    : runtime::Job(std::move(options), limit),
      thread_level_(thread_level),
      any_pe_has_threads_(!world().team().all(thread_level != SHMEM_THREAD_MULTIPLE)),
      globals_(world().team()),
      active_sets_(*this) {
  for (const rma::SegmentView& view : globals_.views()) add_segment(view);
  heap();
}

int Job::team_of(runtime::ActiveSet set, const long* sync) {
  // Threads may make collectives on one set at the same time, each with its own work array.
  // Without threads one team serves all arrays, and so notices PEs that make different calls.
  if (any_pe_has_threads_) {
    const rma::SegmentView& segment = segment_of(sync, sizeof *sync, rma::Access::kLoad);
    set.channel = derive(segment.bytes, segment.offset_of(sync));
  }
  return active_sets_.team_of(set);
}

}  // namespace sundog::openshmem
