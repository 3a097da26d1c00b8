#include "cuda/kernels.h"

namespace sundog::cuda {

const Kernels::Family& Kernels::family_for(const coll::Call& call,
                                           coll::Algorithm algorithm) const {
  if (info_of(algorithm).path == coll::Path::kFifos) return any_;
  if (!call.reduces()) return moves_;
  if (call.is_rooted() || call.reduction.op != arch::Op::kSum ||
      call.scaling.kind != arch::Scaling::kNone) {
    return any_;
  }
  const arch::Type type = call.reduction.type;
  const Sums& sums = call.scatters() ? reduce_scatter_ : allreduce_;
  if (type == arch::Type::kFloat) return sums.of_float;
  if (type == arch::Type::kHalf) return sums.of_half;
  return type == arch::Type::kBfloat16 ? sums.of_bfloat16 : any_;
}

CUfunction Kernels::leader_for(const coll::Call& call) const {
  if (!call.reduces()) return lead_moves_;
  if (call.reduction.op != arch::Op::kSum || (call.scales() && !call.is_scaled_in_place())) {
    return lead_any_;
  }
  const arch::Type type = call.reduction.type;
  if (type == arch::Type::kFloat) return lead_float_;
  if (type == arch::Type::kHalf) return lead_half_;
  return type == arch::Type::kBfloat16 ? lead_bfloat16_ : lead_any_;
}

bool Kernels::can_overlap() const {
  int architecture = 0;
  return driver().cuFuncGetAttribute(&architecture, CU_FUNC_ATTRIBUTE_PTX_VERSION, handshake) ==
             CUDA_SUCCESS &&
         architecture >= 90;
}

Kernels::Sums Kernels::load_sums(const std::string& name) const {
  return {load_family(name + "_float"), load_family(name + "_half"),
          load_family(name + "_bfloat16")};
}

Kernels::Family Kernels::load_family(const std::string& name) const {
  return {load("sundog_packets_" + name), load("sundog_bulk_" + name)};
}

// CUDA would load each kernel at its first launch, and that waits for running kernels, which may be
// waiting for this very launch. Asking about a kernel loads it now.
CUfunction Kernels::load(const std::string& name) const {
  CUfunction kernel = nullptr;
  int registers = 0;
  check(driver().cuModuleGetFunction(&kernel, module_, name.c_str()), "find Sundog's kernels");
  check(driver().cuFuncGetAttribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, kernel),
        "load Sundog's kernels");
  return kernel;
}

}  // namespace sundog::cuda
