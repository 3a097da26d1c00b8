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

template <int Capacity>
__device__ void exchange(const MessageLaunch<Capacity>& launch) {
  __shared__ std::size_t offsets[Capacity];
  if (*launch.site.has_given_up != 0) return;
  const auto block = group_at<arch::Block>(launch.site);
  coll::Exchange(block, launch.team, launch.links, blockIdx.x, launch.messages, launch.count,
                 offsets)
      .run();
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

// Every algorithm for large messages. As one kernel they share one copy of the reduce loops.
SUNDOG_KERNEL sundog_bulk(const CollectiveLaunch launch) {
  const auto& [site, team, links, call, algorithm, steps] = launch;
  if (*site.has_given_up != 0) return;  // the peers' memory is not ours after a meeting that failed
  const auto block = group_at<arch::Block>(site);
  if (algorithm == coll::Algorithm::kStaged) {
    coll::StagedCall(block, team, links, call, blockIdx.x).run(gridDim.x);
  } else if (algorithm == coll::Algorithm::kDirect) {
    coll::run_directly(block, team, call, call.reduction,
                       {algorithm, steps, blockIdx.x, gridDim.x});
  } else if (algorithm == coll::Algorithm::kLeader) {
    // The work of every rank. No block waits, so the grid may be of any size.
    coll::work(block, team, call, call.reduction, static_cast<int>(blockIdx.y), blockIdx.x,
               gridDim.x);
  } else {
    coll::RelayedCall(block, team, links, call, blockIdx.x, gridDim.x).run(algorithm);
  }
}

// __grid_constant__ lets the messages be indexed where they are, and not copied for each thread.
SUNDOG_KERNEL sundog_few_messages(const __grid_constant__ MessageLaunch<kFewMessages> launch) {
  exchange(launch);
}

SUNDOG_KERNEL sundog_many_messages(const __grid_constant__ MessageLaunch<kManyMessages> launch) {
  exchange(launch);
}

SUNDOG_KERNEL sundog_atomic(const AtomicLaunch launch) {
  const std::uint64_t old = rma::perform(group_at<arch::Thread>(launch.site), launch.atomic);
  if (launch.result != nullptr) *launch.result = old;
}

SUNDOG_KERNEL sundog_wait(const WaitLaunch launch) {
  rma::wait(group_at<arch::Thread>(launch.site), rma::AcquiringReader{launch.site.scope},
            launch.condition, rma::Quorum::kAll, nullptr);
}
