#pragma once

#include "cuda/sharing/stream_waits.h"

namespace sundog::cuda {

// Its streams wait on a word of `stream_waits`, if `waits_in_stream`. Otherwise a warp waits.
std::unique_ptr<halo::Launcher> make_halo_launcher(const Device& device, StreamWaits* stream_waits,
                                                   bool waits_in_stream);

}  // namespace sundog::cuda
