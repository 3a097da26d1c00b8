#include "cuda/stream_order.h"

namespace sundog::cuda {

StreamOrder::StreamOrder() {
  check(driver().cuEventCreate(&event_, CU_EVENT_DISABLE_TIMING), "create a CUDA event");
}

StreamOrder::~StreamOrder() { driver().cuEventDestroy(event_); }

// A graph is ordered by its launch, so no order is kept between captured work and the rest.
void StreamOrder::follow(CUstream stream) const {
  if (!is_marked_ || stream == last_stream_ || capture_of(stream) != last_capture_) return;
  check(driver().cuStreamWaitEvent(stream, event_, 0), "order two streams");
}

void StreamOrder::mark(CUstream stream) {
  check(driver().cuEventRecord(event_, stream), "record a CUDA event");
  last_stream_ = stream;
  last_capture_ = capture_of(stream);
  is_marked_ = true;
}

}  // namespace sundog::cuda
