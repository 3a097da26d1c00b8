#include "api/shmem/job.h"

#include "base/error.h"
#include "sundog/openshmem/types.h"

namespace sundog::openshmem {
namespace {

// A program that loads the library itself keeps its variables private until shmem_init.
[[gnu::constructor]] void prepare_globals() {
  try {
    if (host::was_loaded_with_program()) host::move_globals_to_file();
  } catch (const Error&) {
    // The program may never call shmem_init, which tries again and reports a failure.
  }
}

}  // namespace

Job::Job(World::Options options, Heap::Limit limit, int thread_level)
    : shmem::Job(std::move(options), limit),
      thread_level_(thread_level),
      any_pe_has_threads_(!world().team().all(thread_level != SHMEM_THREAD_MULTIPLE)),
      globals_(world().team()),
      active_sets_(*this) {
  for (const rma::SegmentView& view : globals_.views()) add_segment(view);
  heap();
}

ActiveSets::Lease Job::team_of(ActiveSet set, const long* sync) {
  if (!any_pe_has_threads_) return active_sets_.team_of(set);
  // Threads may make collectives on one set at the same time, each with its own work array.
  const rma::SegmentView& segment = segment_of(sync, sizeof *sync, rma::Access::kLoad);
  return active_sets_.team_of(set, hash_combine(segment.bytes, segment.offset_of(sync)));
}

}  // namespace sundog::openshmem
