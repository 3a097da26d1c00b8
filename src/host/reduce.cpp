#include "host/reduce.h"

#include "sundog/arch/cpu_reduce.h"

namespace sundog::host {

arch::ReduceLoop reduce_loop(Simd widest) {
  return arch::choose_reduce_loop(widest == Simd::kBaseline ? 128
                                  : widest == Simd::kAvx2   ? 256
                                                            : 512);
}

}  // namespace sundog::host
