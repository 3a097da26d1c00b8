// Steps performed by a GPU thread, a warp, a block, a stream and a graph.
#pragma once

#include <memory>

#include "gpu_harness.cuh"
#include "host_form.h"

namespace checks {

constexpr int kWarpSize = 32;

__device__ inline unsigned thread_in_block() {
  return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

// Dozens of calls inlined into one function would take minutes to compile.
#define APART(call) \
  [](auto... arguments) __attribute__((noinline)) { call(arguments...); }

struct Thread {
  __device__ static unsigned size() { return 1; }
  __device__ static void sync() {}
  __device__ static void perform(const Step& step) {
#define API(name) APART(nvshmem_##name)
#include "perform.inc"
  }
};

struct Warp {
  __device__ static unsigned size() { return kWarpSize; }
  __device__ static void sync() { __syncwarp(); }
  __device__ static void perform(const Step& step) {
#define API(name) APART(nvshmemx_##name##_warp)
#include "perform.inc"
  }
};

struct Block {
  __device__ static unsigned size() { return blockDim.x * blockDim.y * blockDim.z; }
  __device__ static void sync() { __syncthreads(); }
  __device__ static void perform(const Step& step) {
#define API(name) APART(nvshmemx_##name##_block)
#include "perform.inc"
  }
};

__device__ inline void delay() {
  constexpr long long kCycles = 300000;  // about 0.2 ms, which is a hundred small collectives
  for (const long long start = clock64(); clock64() - start < kCycles;) {
  }
}

// The block's last group does the work, so that a group's ranks are not simply thread indices.
template <class Group>
__global__ void __launch_bounds__(1024) perform_steps(const Step* steps, std::size_t count) {
  if (thread_in_block() + Group::size() < Block::size()) return;
  const unsigned rank = thread_in_block() % Group::size();
  for (std::size_t i = 0; i < count; i++) {
    const Step step = steps[i];
    if (step.verb == Verb::kCopy) {
      for (std::size_t unit = rank; unit < step.count / sizeof(uint4); unit += Group::size()) {
        static_cast<uint4*>(step.dest)[unit] = static_cast<const uint4*>(step.source)[unit];
      }
    }
    if (step.verb == Verb::kDelay) delay();
    if (rank == 0) perform_alone(step);
    Group::perform(step);
    Group::sync();
  }
}

template <class Group>
Form kernel_form(const char* name, dim3 block, std::size_t max_bytes) {
  return {text(name, " in ", block.x, " x ", block.y, " x ", block.z, " threads"), max_bytes,
          [block](const std::vector<Step>& steps) {
            const DeviceArray<Step> copy(steps.size());
            copy_bytes(copy.get(), steps.data(), steps.size() * sizeof(Step));
            perform_steps<Group><<<1, block>>>(copy.get(), steps.size());
            finish_kernels();
          }};
}

__global__ void delay_stream() { delay(); }

inline void enqueue(const Step& step, cudaStream_t stream) {
  if (step.verb == Verb::kCopy) {
    REQUIRE_CUDA(cudaMemcpyAsync(step.dest, step.source, step.count, cudaMemcpyDefault, stream));
  }
  if (step.verb == Verb::kDelay) delay_stream<<<1, 1, 0, stream>>>();
  if (step.verb == Verb::kFence || step.verb == Verb::kQuiet) nvshmemx_quiet_on_stream(stream);
  if (step.verb == Verb::kSignal) {
    nvshmemx_signal_op_on_stream(step.signal, step.value, step.signal_op, step.pe, stream);
  }
  if (step.verb == Verb::kWait) {
    nvshmemx_signal_wait_until_on_stream(step.signal, NVSHMEM_CMP_EQ, step.value, stream);
  }
#define API(name) [=](auto... arguments) { nvshmemx_##name##_on_stream(arguments..., stream); }
#include "perform.inc"
}

inline Form stream_form(cudaStream_t stream, std::size_t max_bytes) {
  return {"stream", max_bytes, [stream](const std::vector<Step>& steps) {
            for (const Step& step : steps) enqueue(step, stream);
            finish_kernels();
          }};
}

// Captures the first list of steps that it is given, and replays that in place of every list.
inline Form graph_form(cudaStream_t stream, std::size_t max_bytes) {
  using Executable = std::shared_ptr<std::remove_pointer_t<cudaGraphExec_t>>;
  return {"graph", max_bytes,
          [stream, replay = Executable()](const std::vector<Step>& steps) mutable {
            if (!replay) {
              cudaGraph_t graph;
              REQUIRE_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
              for (const Step& step : steps) enqueue(step, stream);
              REQUIRE_CUDA(cudaStreamEndCapture(stream, &graph));
              cudaGraphExec_t executable;
              REQUIRE_CUDA(cudaGraphInstantiateWithFlags(&executable, graph, 0));
              REQUIRE_CUDA(cudaGraphDestroy(graph));
              replay = Executable(executable, cudaGraphExecDestroy);
            }
            REQUIRE_CUDA(cudaGraphLaunch(replay.get(), stream));
            finish_kernels();
          }};
}

}  // namespace checks
