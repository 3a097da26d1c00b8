#pragma once

#include <optional>

#include "cuda/driver.h"

namespace sundog::cuda {

// Keeps work in the order in which it was queued, whichever streams it went to. The context must be
// current.
class StreamOrder {
 public:
  StreamOrder();
  StreamOrder(const StreamOrder&) = delete;
  StreamOrder& operator=(const StreamOrder&) = delete;
  ~StreamOrder();

  // These go before and after each piece of work.
  void follow(CUstream stream) const;
  void mark(CUstream stream);

 private:
  CUevent event_ = nullptr;  // recorded at once, since the program may then destroy the stream
  CUstream last_stream_ = nullptr;
  std::optional<cuuint64_t> last_capture_;
  bool is_marked_ = false;
};

}  // namespace sundog::cuda
