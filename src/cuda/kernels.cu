// The kernels behind calls on a stream, and behind host calls on a GPU heap. They only choose a
// group and call the same templates as a user's kernel does.
#include "cuda/launch.h"

namespace {

using namespace sundog;
using namespace sundog::cuda;

template <class Group>
__device__ Group group_at(const Site& site) {
  return {{site.alarm, "a call on a stream", site.scope}};
}

}  // namespace

#define SUNDOG_KERNEL \
  extern "C" __global__ void __launch_bounds__(kThreadsPerBlock, kBlocksPerMultiprocessor)

// Steps that move no data. A barrier has no others.
SUNDOG_KERNEL sundog_meet(const CollectiveLaunch launch) {
  coll::run_directly(group_at<arch::Block>(launch.site), launch.team, launch.call,
                     launch.call.reduction,
                     {launch.algorithm, launch.steps & ~coll::kWork, blockIdx.x, gridDim.x});
}

SUNDOG_KERNEL sundog_packets(const CollectiveLaunch launch) {
  coll::run_by_packets(group_at<arch::Block>(launch.site), launch.team, launch.call,
                       launch.call.reduction, launch.steps);
}

// Kernels that touch the peers' buffers must not follow a meeting that failed.
SUNDOG_KERNEL sundog_direct(const CollectiveLaunch launch) {
  if (*launch.site.has_given_up != 0) return;
  coll::run_directly(group_at<arch::Block>(launch.site), launch.team, launch.call,
                     launch.call.reduction,
                     {coll::Algorithm::kDirect, launch.steps, blockIdx.x, gridDim.x});
}

// The work of every rank. No block waits, so the grid may be of any size.
SUNDOG_KERNEL sundog_lead(const CollectiveLaunch launch) {
  if (*launch.site.has_given_up != 0) return;
  coll::work(group_at<arch::Block>(launch.site), launch.team, launch.call, launch.call.reduction,
             static_cast<int>(blockIdx.y), blockIdx.x, gridDim.x);
}

SUNDOG_KERNEL sundog_atomic(const AtomicLaunch launch) {
  const std::uint64_t old = rma::perform(group_at<arch::Thread>(launch.site), launch.atomic);
  if (launch.result != nullptr) *launch.result = old;
}

SUNDOG_KERNEL sundog_wait(const WaitLaunch launch) {
  rma::wait(group_at<arch::Thread>(launch.site), rma::AcquiringReader{launch.site.scope},
            launch.condition, rma::Quorum::kAll, nullptr);
}
