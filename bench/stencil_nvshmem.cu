// The exchange on NVSHMEM's plain API, for 8 PEs, as one kernel. Each chunk has a signal, and the
// inbox two halves. It takes the faster of a put with a signal, and stores through nvshmem_ptr.
#include <nvshmem.h>
#include <nvshmemx.h>

#include "stencil.cuh"

using namespace stencil;

struct Mailboxes {
  double* outbox;
  double* inbox;
  std::uint64_t* signals;
  std::uint64_t* steps;  // for each block, so that a graph can be replayed
};

// Its blocks must all be resident.
template <bool ByPointer>
__global__ void __launch_bounds__(Chunk::kThreads, 4)
    exchange(Cube cube, Chunks chunks, Mailboxes boxes, double* field) {
  const std::uint64_t step = boxes.steps[blockIdx.x] + 1;
  double* const inbox = boxes.inbox + step % 2 * chunks.cells;
  for (int i = blockIdx.x; i < chunks.count; i += gridDim.x) {
    const Chunk chunk = chunks.all[i];
    const int to = chunk.region.to;
    chunk.move<true>(cube, field,
                     ByPointer ? static_cast<double*>(nvshmem_ptr(inbox, to)) : boxes.outbox);
    __syncthreads();
    if (!ByPointer) {
      nvshmemx_double_put_signal_nbi_block(inbox + chunk.packed_at(),
                                           boxes.outbox + chunk.packed_at(), chunk.cells(),
                                           boxes.signals + i, step, NVSHMEM_SIGNAL_SET, to);
    } else if (threadIdx.x == 0) {
      __threadfence();  // which is enough on one GPU
      nvshmemx_signal_op(boxes.signals + i, step, NVSHMEM_SIGNAL_SET, to);
    }
  }
  for (int i = blockIdx.x; i < chunks.count; i += gridDim.x) {
    const Chunk chunk = chunks.all[i];
    if (threadIdx.x == 0) {
      nvshmem_signal_wait_until(boxes.signals + i, NVSHMEM_CMP_GE, step);
      __threadfence();
    }
    __syncthreads();
    chunk.move<false>(cube, field, inbox);
  }
  if (threadIdx.x == 0) boxes.steps[blockIdx.x] = step;
}

template <bool ByPointer>
double measure(const Cube& cube, const Chunks& chunks, double* field) {
  const Mailboxes boxes{
      static_cast<double*>(nvshmem_calloc(chunks.cells, sizeof(double))),
      static_cast<double*>(nvshmem_calloc(2 * chunks.cells, sizeof(double))),
      static_cast<std::uint64_t*>(nvshmem_calloc(chunks.count, sizeof(std::uint64_t))),
      allocate<std::uint64_t>(chunks.count)};
  int multiprocessors = 0;  // MPS gives this PE a share
  int each = 0;
  check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, exchange<ByPointer>, Chunk::kThreads,
                                                      0));
  const int blocks = std::min(chunks.count, multiprocessors * each);
  const auto launch = [&](cudaStream_t stream) {
    exchange<ByPointer><<<blocks, Chunk::kThreads, 0, stream>>>(cube, chunks, boxes, field);
  };
  return time_on_gpu(cube, field, launch, nvshmem_barrier_all);
}

int main() {
  check(cudaSetDevice(0));
  nvshmem_init();
  for (const int edge : {32, 128, 256}) {
    const Cube cube(edge, nvshmem_n_pes(), nvshmem_my_pe());
    const Chunks chunks(cube);
    double* const field = allocate<double>(cube.cells());
    const double by_put = measure<false>(cube, chunks, field);
    print(cube, "block", std::min(by_put, measure<true>(cube, chunks, field)));
  }
  nvshmem_finalize();
}
