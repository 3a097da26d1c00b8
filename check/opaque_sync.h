// Synchronisation whose details the checker cannot see: by MPI, by NCCL, and by kernels that were
// built without --check. It is taken to order all that it could have, which may hide a race, but
// cannot invent one.
#pragma once

#include "check/actor.h"

namespace sundog::check {

// Whatever ends follows whatever had begun, on any PE.
void begin_opaque_sync(Strand& strand);
void end_opaque_sync(Strand& strand);

// Work on a stream may also be one end of a signal or a barrier whose other end is checked, if the
// job has such kernels. So the two kinds then hear all that the other kind says.
void expect_opaque_kernels();
void begin_opaque_kernel(Strand& strand);
void end_opaque_kernel(Strand& strand);
void release_to_opaque_kernels(Spans knowledge);
void acquire_from_opaque_kernels(Strand& strand);

}  // namespace sundog::check
