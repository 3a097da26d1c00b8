#include "check/unseen.h"

#include "check/doubts.h"

namespace sundog::check {
namespace {

bool has_unseen_kernels() { return session().commons().has_unseen_kernels; }

void draw_from(Pool& pool, Strand& strand) {
  stop_relying();
  strand.acquire(pool.draw(session().archive()));
}

}  // namespace

void begin_unseen(Strand& strand) {
  session().commons().told_unseen.pour(session().archive(), strand.release());
}

void end_unseen(Strand& strand) { draw_from(session().commons().told_unseen, strand); }

void expect_unseen_kernels() { session().commons().has_unseen_kernels = true; }

void begin_unseen_kernel(Strand& strand) {
  if (has_unseen_kernels()) {
    strand.quiet(0);
    session().commons().told_by_kernels.pour(session().archive(), strand.release());
  }
  begin_unseen(strand);
}

void end_unseen_kernel(Strand& strand) {
  end_unseen(strand);
  if (has_unseen_kernels()) draw_from(session().commons().offered_to_kernels, strand);
}

void offer_to_unseen_kernels(Spans knowledge) {
  if (!has_unseen_kernels()) return;
  session().commons().offered_to_kernels.pour(session().archive(), knowledge);
}

void hear_unseen_kernels(Strand& strand) {
  if (has_unseen_kernels()) draw_from(session().commons().told_by_kernels, strand);
}

}  // namespace sundog::check
