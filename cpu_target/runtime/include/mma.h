// Tensor cores, which cannot run here.
#pragma once
#pragma GCC system_header

#include "cuda_fp16.h"
#include "sundog/cpu_cuda/device_refusals.h"

namespace nvcuda {
namespace wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };

template <class Use, int kM, int kN, int kK, class T, class Layout = void>
struct fragment {
  static constexpr int num_elements = 1;
  T x[num_elements];
};

SUNDOG_REFUSE(fill_fragment, void, "tensor cores")
SUNDOG_REFUSE(load_matrix_sync, void, "tensor cores")
SUNDOG_REFUSE(store_matrix_sync, void, "tensor cores")
SUNDOG_REFUSE(mma_sync, void, "tensor cores")

}  // namespace wmma
}  // namespace nvcuda
