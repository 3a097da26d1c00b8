// Races in NVSHMEM and its kernels, on 2 PEs. twins.h has the usage.
#include <cooperative_groups.h>
#include <nvshmem.h>
#include <nvshmemx.h>

#include "twins.h"

namespace {

constexpr int kThreads = 64;

struct Memory {
  int data[2 * kThreads];
  int result[2 * kThreads];
  uint64_t arrived;
};

Memory* memory;
cudaStream_t streams[2];

// skipped_wait: the kernel reads a halo without waiting for its signal.
__global__ void trade(Memory* m, bool waits) {
  const int peer = 1 - nvshmem_my_pe();
  int* const halo = m->data + kThreads;
  const auto set = NVSHMEM_SIGNAL_SET;
  nvshmemx_int_put_signal_block(halo, m->data, kThreads, &m->arrived, 1, set, peer);  // races
  if (waits && threadIdx.x == 0) nvshmem_signal_wait_until(&m->arrived, NVSHMEM_CMP_EQ, 1);
  __syncthreads();
  m->result[threadIdx.x] = halo[threadIdx.x];  // races
}

void skipped_wait() { trade<<<1, kThreads>>>(memory, cured); }

// early_read: one counter stands for several puts, which may arrive in any order.
__global__ void send_chunks(Memory* m, bool fences) {
  const auto add = NVSHMEM_SIGNAL_ADD;
  for (int i = 0; i < 4; i++) {
    nvshmem_int_put_signal_nbi(&m->data[i], &m->result[i], 1, &m->arrived, 1, add, 1);  // races
    if (fences) nvshmem_fence();
  }
}

__global__ void read_chunks(Memory* m) {
  for (int i = 0; i < 4; i++) {
    nvshmem_signal_wait_until(&m->arrived, NVSHMEM_CMP_GE, i + 1);
    m->result[i] = m->data[i];  // races
  }
}

void early_read() {
  if (my_pe == 0) send_chunks<<<1, 1>>>(memory, cured);
  if (my_pe == 1) read_chunks<<<1, 1>>>(memory);
}

// erased_signal: a PE resets its flag while the peer may already signal.
__global__ void reset_and_signal(Memory* m, bool meets) {
  m->arrived = 0;  // races
  if (meets) nvshmem_barrier_all();
  nvshmemx_signal_op(&m->arrived, 1, NVSHMEM_SIGNAL_SET, 1 - nvshmem_my_pe());  // races
}

void erased_signal() { reset_and_signal<<<1, 1>>>(memory, cured); }

// block_barrier: one thread signals for the puts of all.
__global__ void put_and_signal(Memory* m, bool syncs) {
  nvshmem_int_p(&m->data[threadIdx.x], 1, 1);  // races
  if (syncs) __syncthreads();
  if (threadIdx.x != 0) return;
  nvshmem_fence();
  nvshmemx_signal_op(&m->arrived, 1, NVSHMEM_SIGNAL_SET, 1);
}

__global__ void wait_and_read(Memory* m) {
  nvshmem_signal_wait_until(&m->arrived, NVSHMEM_CMP_EQ, 1);
  m->result[threadIdx.x] = m->data[threadIdx.x];  // races
}

void block_barrier() {
  if (my_pe == 0) put_and_signal<<<1, kThreads>>>(memory, cured);
  if (my_pe == 1) wait_and_read<<<1, kThreads>>>(memory);
}

// warp_barrier: it orders only its own lanes.
__global__ void swap_lanes(Memory* m, int distance) {
  m->data[threadIdx.x] = 1;  // races
  __syncwarp();
  m->result[threadIdx.x] = m->data[threadIdx.x ^ distance];  // races
}

void warp_barrier() { swap_lanes<<<1, kThreads>>>(memory, cured ? warpSize / 2 : warpSize); }

// grid_barrier: a block's barrier does not order two blocks.
__global__ void swap_blocks(Memory* m, bool syncs_grid) {
  const int i = blockIdx.x * kThreads + threadIdx.x;
  m->data[i] = 1;  // races
  syncs_grid ? cooperative_groups::this_grid().sync() : __syncthreads();
  m->result[i] = m->data[i ^ kThreads];  // races
}

void grid_barrier() {
  void* arguments[] = {&memory, &cured};
  nvshmemx_collective_launch((const void*)swap_blocks, 2, kThreads, arguments, 0, nullptr);
}

// cuda_atomics: they may meet each other, but not a store.
__global__ void count(Memory* m, bool is_atomic) {
  if (is_atomic || blockIdx.x == 0) {
    atomicAdd(m->data, 1);  // races
  } else {
    m->data[0] = 1;  // races
  }
}

void cuda_atomics() { count<<<2, 1>>>(memory, cured); }

// shared_source: a non-blocking put may still be reading shared memory.
__global__ void reuse_shared(Memory* m, bool quiets) {
  __shared__ int staging[kThreads];
  staging[threadIdx.x] = 1;
  nvshmemx_int_put_nbi_block(m->data, staging, kThreads, 1 - nvshmem_my_pe());  // races
  if (quiets && threadIdx.x == 0) nvshmem_quiet();
  __syncthreads();
  staging[threadIdx.x] = 2;  // races
  __syncthreads();
  m->result[threadIdx.x] = staging[0];
  nvshmem_quiet();
}

void shared_source() { reuse_shared<<<1, kThreads>>>(memory, cured); }

// events: two streams are unordered without one.
__global__ void produce(Memory* m) { m->data[threadIdx.x] = 1; }                       // races
__global__ void consume(Memory* m) { m->result[threadIdx.x] = m->data[threadIdx.x]; }  // races

void events() {
  cudaEvent_t produced;
  cudaEventCreate(&produced);
  produce<<<1, kThreads, 0, streams[0]>>>(memory);
  cudaEventRecord(produced, streams[0]);
  if (cured) cudaStreamWaitEvent(streams[1], produced);
  consume<<<1, kThreads, 0, streams[1]>>>(memory);
}

// host_barrier: the host's barrier does not wait for a stream.
void host_barrier() {
  cudaMemsetAsync(memory->data, 1, sizeof memory->data, streams[0]);  // races
  if (cured) cudaStreamSynchronize(streams[0]);
  nvshmem_barrier_all();
  nvshmem_int_g(memory->data, 1 - my_pe);  // races
}

// stream_barrier: it orders only its own stream.
void stream_barrier() {
  int* const data = memory->data;
  nvshmemx_int_put_on_stream(data, memory->result, 4, 1 - my_pe, streams[0]);  // races
  nvshmemx_barrier_all_on_stream(streams[0]);
  cudaMemcpyAsync(data + 8, data, 4, cudaMemcpyDefault, streams[cured ? 0 : 1]);  // races
}

// stream_wait: a stream can wait for a signal too.
void stream_wait() {
  int* const data = memory->data;
  uint64_t* const arrived = &memory->arrived;
  const auto set = NVSHMEM_SIGNAL_SET;
  nvshmem_int_put_signal(data, memory->result, 4, arrived, 1, set, 1 - my_pe);  // races
  if (cured) nvshmemx_signal_wait_until_on_stream(arrived, NVSHMEM_CMP_EQ, 1, streams[0]);
  cudaMemsetAsync(data, 0, 4, streams[0]);  // races
}

// graph_replay: a replay is ordered by the stream that it is launched on.
__global__ void fill(Memory* m) { m->data[threadIdx.x] = 1; }  // races

void graph_replay() {
  cudaGraph_t graph;
  cudaGraphExec_t replay;
  cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal);
  fill<<<1, kThreads, 0, streams[0]>>>(memory);
  cudaStreamEndCapture(streams[0], &graph);
  cudaGraphInstantiate(&replay, graph, 0);
  cudaGraphLaunch(replay, streams[1]);
  cudaMemsetAsync(memory->data, 0, 4, streams[cured ? 1 : 0]);  // races
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  nvshmem_init();
  my_pe = nvshmem_my_pe();
  cudaSetDevice(my_pe);
  for (cudaStream_t& stream : streams) cudaStreamCreate(&stream);
  memory = static_cast<Memory*>(nvshmem_calloc(1, sizeof(Memory)));
  take_arguments(argv);
  CASE(skipped_wait);
  CASE(early_read);
  CASE(erased_signal);
  CASE(block_barrier);
  CASE(warp_barrier);
  CASE(grid_barrier);
  CASE(cuda_atomics);
  CASE(shared_source);
  CASE(events);
  CASE(host_barrier);
  CASE(stream_barrier);
  CASE(stream_wait);
  CASE(graph_replay);
  const cudaError_t error = cudaDeviceSynchronize();
  nvshmem_finalize();
  return error;
}
