// The kernels behind calls on a stream, and behind host calls on a GPU heap. They only choose a
// group and call the templates of sundog/coll.
#define SUNDOG_LIBRARY_KERNELS
#include "cuda/sharing/leader.cuh"
#include "cuda/sharing/message_pass.cuh"
#include "sundog/coll/run.h"
#include "sundog/device/halo.h"

namespace {

using namespace sundog;
using namespace sundog::cuda;

// Every kernel that can give up, or may overlap its predecessor, starts here.
template <class Group>
SUNDOG_INLINE Group group_at(const KernelContext& context, const Outputs& outputs = {}) {
  outputs_of_kernel() = outputs;
  arch::launch_of_kernel() = context.launch;
  arch::await_earlier_kernel();
  arch::assume_one_dimension();
  return {arch::Gpu{context.device_status, context.call, context.scope, context.has_given_up}};
}

// A kernel's arguments are out of reach where a thread gives up, so these copy what it then needs.
SUNDOG_INLINE Outputs outputs_of(const Output& output) {
  __shared__ coll::Message only;
  if (threadIdx.x == 0) only = {output.dest, output.bytes, 0, /*is_send=*/false, -1, nullptr};
  return {output.exits, &only, 1, gridDim.x};
}

// After a sync the copies also serve the work. Each acquire would have the arguments fetched again.
template <int Capacity>
SUNDOG_INLINE Outputs outputs_of(const MessageLaunch<Capacity>& launch) {
  __shared__ coll::Message copies[Capacity];
  const int count = launch.count + launch.far_count;
  if (launch.list != nullptr) return {launch.exits, launch.list, count, gridDim.x};
  if (static_cast<int>(threadIdx.x) < count) copies[threadIdx.x] = launch.messages[threadIdx.x];
  return {launch.exits, copies, count, gridDim.x};
}

// The calls that a kernel serves. Whatever is fixed here prunes it.
struct AnyCall {
  static SUNDOG_INLINE coll::Call narrow(const coll::Call& call) { return call; }
  static SUNDOG_INLINE arch::Reduction reduction(const coll::Call& call) { return call.reduction; }
};

struct Moves {
  static SUNDOG_INLINE coll::Call narrow(coll::Call call) {
    if (call.reduces()) __builtin_unreachable();
    call.scaling = {};
    return call;
  }
  static SUNDOG_INLINE arch::NoReduction reduction(const coll::Call& /*call*/) { return {}; }
};

template <coll::Kind K, arch::Type T>
struct Sums {
  static SUNDOG_INLINE coll::Call narrow(const coll::Call& call) {
    return {K, call.count, {T, arch::Op::kSum}, call.dest, call.source};
  }
  static SUNDOG_INLINE auto reduction(const coll::Call& /*call*/) {
    return arch::StaticReduction<T, arch::Op::kSum>{};
  }
};

// A leader's sums and averages, of any kind.
template <arch::Type T>
struct SumsOf : Sums<coll::Kind::kAllreduce, T> {
  static SUNDOG_INLINE coll::Call narrow(coll::Call call) {
    if (!call.reduces()) __builtin_unreachable();
    call.reduction = {T, arch::Op::kSum};
    return call;
  }
};

template <class Calls>
SUNDOG_INLINE void packets(const CollectiveLaunch& launch) {
  const auto block = group_at<arch::FullBlock>(launch.context, outputs_of(launch.output));
  coll::run_packets(block, launch.team, Calls::narrow(launch.call), Calls::reduction(launch.call));
  finish_call(block, launch.output.exits);
}

// The algorithms for large messages. As one kernel they share one copy of the reduce loops.
template <class Calls>
SUNDOG_INLINE void bulk(const CollectiveLaunch& launch) {
  const auto block = group_at<arch::FullBlock>(launch.context, outputs_of(launch.output));
  const coll::Call call = Calls::narrow(launch.call);
  coll::run_bulk(block, launch.team, launch.staging, call, Calls::reduction(call), launch.plan,
                 {blockIdx.x, gridDim.x});
  finish_call(block, launch.output.exits);
}

template <class Calls>
SUNDOG_INLINE void lead(const LeaderLaunch& launch) {
  const auto block =
      group_at<arch::FullBlock>(launch.context, of_last_block(outputs_of(launch.output)));
  const coll::Call call = Calls::narrow(launch.call);
  run_leader(block, launch, call, Calls::reduction(call));
}

template <int Capacity>
SUNDOG_INLINE void meet(const RendezvousLaunch<Capacity>& launch) {
  const Outputs outputs = of_last_block(outputs_of(launch.messages));
  const auto block = group_at<arch::FullBlock>(launch.messages.context, outputs);
  block.sync();
  MessagePass<Capacity>(block, launch).run();
}

// Has the host move the messages of peers that are not mapped.
template <int Capacity>
SUNDOG_INLINE void exchange_by_proxy(const arch::Block& block,
                                     const MessageLaunch<Capacity>& launch) {
  const auto [fifo, mailbox, pe] = launch.proxy;
  block.end_if_given_up();
  for (int i = block.rank(); launch.list == nullptr && i < launch.far_count; i += block.size()) {
    mailbox->messages[i] = launch.messages[launch.count + i];
  }
  if (block.rank() == 0) {
    mailbox->message_count = launch.far_count;
    mailbox->message_list = launch.list != nullptr ? launch.list + launch.count : nullptr;
  }
  block.sync_or_end();
  coll::serve_proxy<true, arch::Block>(fifo, mailbox, block.call, pe, 0, 1);
}

template <int Capacity>
__device__ void exchange(const MessageLaunch<Capacity>& launch) {
  __shared__ coll::Progress progress[Capacity];
  const Outputs outputs = outputs_of(launch);
  const auto block = group_at<arch::FullBlock>(launch.context, outputs);
  block.sync();
  const bool is_listed = Capacity == kManyMessages && launch.list != nullptr;
  if (blockIdx.x == launch.staging.fifo_channels) {
    exchange_by_proxy(block, launch);
  } else {
    coll::SendRecv(block, launch.team, launch.staging, blockIdx.x,
                   {outputs.messages, launch.count, launch.queues},
                   is_listed ? launch.progress + blockIdx.x * launch.queues : progress)
        .run();
  }
  finish_call(block, launch.exits);
}

// By one warp.
SUNDOG_INLINE void await_halo(const arch::Gpu& gpu, const HaloLaunch& launch) {
  const auto exchange = device::exchange_by<arch::Warp>(gpu, launch.view, launch.fields);
  if (launch.hold == nullptr) return exchange.await();
  if (threadIdx.x != 0) return;
  hold_stream(*launch.hold, gpu.call, arch::kAnyPe);
  exchange.count_for(launch.view.release);
}

}  // namespace

#define SUNDOG_KERNEL extern "C" __global__ void __launch_bounds__(kMaxThreadsPerBlock, 1)
#define SUNDOG_SHARING_KERNEL \
  extern "C" __global__ void __launch_bounds__(kSharingThreads, kSharingBlocks)

// A barrier.
SUNDOG_KERNEL sundog_handshake(const CollectiveLaunch launch) {
  coll::shake_hands(group_at<arch::FullBlock>(launch.context), launch.team, launch.call,
                    launch.plan.algorithm);
}

#define SUNDOG_FAMILY(name, ...)                                     \
  extern "C" __global__ void __launch_bounds__(kMaxPacketThreads, 1) \
      sundog_packets_##name(const CollectiveLaunch launch) {         \
    packets<__VA_ARGS__>(launch);                                    \
  }                                                                  \
  SUNDOG_KERNEL sundog_bulk_##name(const CollectiveLaunch launch) { bulk<__VA_ARGS__>(launch); }

// One family can do everything. The commonest calls have their own, which are small.
SUNDOG_FAMILY(any, AnyCall)
SUNDOG_FAMILY(moves, Moves)

#define SUNDOG_SUMS(name, kind)                                           \
  SUNDOG_FAMILY(name##_float, Sums<coll::Kind::kind, arch::Type::kFloat>) \
  SUNDOG_FAMILY(name##_half, Sums<coll::Kind::kind, arch::Type::kHalf>)   \
  SUNDOG_FAMILY(name##_bfloat16, Sums<coll::Kind::kind, arch::Type::kBfloat16>)

SUNDOG_SUMS(allreduce, kAllreduce)
SUNDOG_SUMS(reduce_scatter, kReduceScatter)

// __grid_constant__ lets the messages be indexed where they are, and not copied for each thread.
SUNDOG_KERNEL sundog_brief_messages(const __grid_constant__ MessageLaunch<kFewMessages> launch) {
  const auto warp = group_at<arch::Warp>(launch.context, outputs_of(launch));
  __shared__ std::uint32_t finished[kFewMessages];
  const unsigned warps_each = blockDim.x / 32 / launch.count;
  if (warps_each > 1) {
    if (threadIdx.x < kFewMessages) finished[threadIdx.x] = 0;
    __syncthreads();
  }
  const unsigned index = threadIdx.x / 32 / warps_each;
  coll::carry_brief(warp, {launch.team, launch.staging, blockIdx.x}, launch.messages[index],
                    {threadIdx.x / 32 % warps_each, warps_each, &finished[index]});
  finish_call({warp}, launch.exits);
}

SUNDOG_KERNEL sundog_few_messages(const __grid_constant__ MessageLaunch<kFewMessages> launch) {
  exchange(launch);
}

SUNDOG_KERNEL sundog_many_messages(const __grid_constant__ MessageLaunch<kManyMessages> launch) {
  exchange(launch);
}

#define SUNDOG_LEADER(name, ...)                                                          \
  SUNDOG_SHARING_KERNEL sundog_lead_##name(const __grid_constant__ LeaderLaunch launch) { \
    lead<__VA_ARGS__>(launch);                                                            \
  }

SUNDOG_LEADER(any, AnyCall)
SUNDOG_LEADER(moves, Moves)
SUNDOG_LEADER(float, SumsOf<arch::Type::kFloat>)
SUNDOG_LEADER(half, SumsOf<arch::Type::kHalf>)
SUNDOG_LEADER(bfloat16, SumsOf<arch::Type::kBfloat16>)

SUNDOG_KERNEL sundog_await_leader(const __grid_constant__ LeaderLaunch launch) {
  await_release(group_at<arch::FullBlock>(launch.context, outputs_of(launch.output)), launch);
}

// Between a leader's rounds. It takes out the tile before the launch's, and puts in that one.
SUNDOG_SHARING_KERNEL sundog_stage_tiles(const __grid_constant__ LeaderLaunch launch) {
  const auto block = group_at<arch::FullBlock>(launch.context, outputs_of(launch.output));
  if (block.has_failed_for_all()) arch::abandon_call();
  const std::size_t at = launch.range.at;
  stage_tiles(launch, at,
              at != 0 ? (at - 1) / launch.tile * launch.tile : launch.call.part_bytes());
  finish_call(block, launch.output.exits);
}

SUNDOG_SHARING_KERNEL sundog_few_rendezvous(
    const __grid_constant__ RendezvousLaunch<kFewMessages> launch) {
  meet(launch);
}

SUNDOG_SHARING_KERNEL sundog_many_rendezvous(
    const __grid_constant__ RendezvousLaunch<kManyMessages> launch) {
  meet(launch);
}

SUNDOG_KERNEL sundog_store_messages(const __grid_constant__ StoreLaunch launch) {
  const auto i = static_cast<int>(threadIdx.x);
  if (i < launch.count) launch.to[i] = launch.messages[i];
}

#define SUNDOG_HALO_KERNEL(name)                                              \
  extern "C" __global__ void __launch_bounds__(kThreadsPerBlock, kHaloBlocks) \
      name(const __grid_constant__ HaloLaunch launch)

// The first block has no tiles, and leaves only a warp to wait.
SUNDOG_HALO_KERNEL(sundog_halo_send) {
  const auto block = group_at<arch::Block>(launch.context);
  if (blockIdx.x != 0) {
    device::exchange_by<arch::Block>(block, launch.view, launch.fields)
        .send({blockIdx.x - 1, gridDim.x - 1});
  } else if (launch.awaits && threadIdx.x < 32) {
    await_halo(block, launch);
  }
}

SUNDOG_HALO_KERNEL(sundog_halo_await) { await_halo(group_at<arch::Warp>(launch.context), launch); }

SUNDOG_HALO_KERNEL(sundog_halo_unpack) {
  device::exchange_by<arch::Block>(group_at<arch::Block>(launch.context), launch.view,
                                   launch.fields)
      .unpack(device::share_of_block());
}

SUNDOG_KERNEL sundog_proxy(const ProxyLaunch launch) {
  const auto block = group_at<arch::FullBlock>(launch.context, outputs_of(launch.output));
  block.end_if_given_up();
  coll::run_by_proxy(block, launch.proxy.fifo, launch.proxy.mailbox, launch.proxy.pe, launch.call,
                     blockIdx.x, gridDim.x);
  finish_call(block, launch.output.exits);
}

SUNDOG_KERNEL sundog_request(const RequestLaunch launch) {
  const auto& [context, fifo, kind, pe, target, buffer, strides, atomic] = launch;
  group_at<arch::Thread>(context);
  if (kind == rma::Request::kPost) {
    rma::request</*Fetches=*/false>(fifo, context.call, pe, target, atomic);
  } else {
    rma::request_by_address(fifo, context.call, kind, kind == rma::Request::kQuiet, pe, target,
                            buffer, strides.dest, strides.source, strides.width, strides.count);
  }
}

SUNDOG_KERNEL sundog_atomic(const AtomicLaunch launch) {
  const std::uint64_t old = rma::perform(group_at<arch::Thread>(launch.context), launch.atomic);
  if (launch.result != nullptr) *launch.result = old;
}

SUNDOG_KERNEL sundog_stamp(std::uint64_t* time) {
  arch::store_relaxed(time, arch::nanoseconds(), arch::Scope::kSystem);
}

SUNDOG_KERNEL sundog_serve_inbox(arch::DeviceStatus* device_status) {
  arch::serve_inbox(device_status);
}

SUNDOG_KERNEL sundog_wait(const WaitLaunch launch) {
  const auto thread = group_at<arch::Thread>(launch.context);
  const rma::AcquiringReader reader{launch.context.scope};
  if (launch.pe == arch::kAnyPe) {
    rma::wait(thread, reader, launch.condition, rma::Quorum::kAll, nullptr);
    return;
  }
  arch::wait(thread, launch.pe, [&] {
    return rma::test(thread, reader, launch.condition, rma::Quorum::kAll, nullptr) != 0;
  });
}
