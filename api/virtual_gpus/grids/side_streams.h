// A stream in another context that stands in for one of the program's, for one launch at a time.
#pragma once

#include "api/virtual_gpus/abi.h"

namespace sundog::virtual_gpus {

// While it lives, its stream follows what the program's had. The program's then waits for it.
class SideStream {
 public:
  SideStream(Context context, Stream original);
  SideStream(const SideStream&) = delete;
  SideStream& operator=(const SideStream&) = delete;
  ~SideStream();

  Stream get() const { return stream_; }

 private:
  Stream original_;
  Stream stream_;
  Event event_;
};

void destroy_side_streams_in(Context context);

}  // namespace sundog::virtual_gpus
