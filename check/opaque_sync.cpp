#include "check/opaque_sync.h"

#include "check/counter_rechecks.h"

namespace sundog::check {
namespace {

bool has_opaque_kernels() { return session().shared_state().has_opaque_kernels; }

void draw_from(SyncClock& clock, Strand& strand) {
  stop_relying();
  strand.acquire(clock.acquire(session().archive()));
}

}  // namespace

void begin_opaque_sync(Strand& strand) {
  session().shared_state().opaque_sync.release(session().archive(), strand.release());
}

void end_opaque_sync(Strand& strand) { draw_from(session().shared_state().opaque_sync, strand); }

void expect_opaque_kernels() { session().shared_state().has_opaque_kernels = true; }

void begin_opaque_kernel(Strand& strand) {
  if (has_opaque_kernels()) {
    strand.quiet(0);
    session().shared_state().told_by_kernels.release(session().archive(), strand.release());
  }
  begin_opaque_sync(strand);
}

void end_opaque_kernel(Strand& strand) {
  end_opaque_sync(strand);
  if (has_opaque_kernels()) draw_from(session().shared_state().offered_to_kernels, strand);
}

void release_to_opaque_kernels(Spans knowledge) {
  if (!has_opaque_kernels()) return;
  session().shared_state().offered_to_kernels.release(session().archive(), knowledge);
}

void acquire_from_opaque_kernels(Strand& strand) {
  if (has_opaque_kernels()) draw_from(session().shared_state().told_by_kernels, strand);
}

}  // namespace sundog::check
