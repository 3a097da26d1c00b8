// jacobi.c on GPUs. Iterations and halo exchanges queue up on a stream, and the host waits only
// when it wants the residual. plate.h describes the problem.
//
//   sundog cc -O2 jacobi.cu -o jacobi && sundog run -n 4 ./jacobi [SIZE [ITERATIONS]]
#include <nvshmem.h>
#include <nvshmemx.h>

#include <vector>

#include "check_cuda.h"
#include "plate.h"

namespace {

constexpr int kThreads = 256;
enum { kFromAbove, kFromBelow };

// One block for each row. Raises *residual, unless that is null, to the largest change.
__global__ void relax_rows(double* next, const double* cells, int width, double* residual) {
  const size_t row = (blockIdx.x + size_t{1}) * width;
  double largest = 0;
  for (size_t i = row + 1 + threadIdx.x; i < row + width - 1; i += blockDim.x) {
    next[i] = (cells[i - 1] + cells[i + 1] + cells[i - width] + cells[i + width]) / 4;
    largest = fmax(largest, fabs(next[i] - cells[i]));
  }
  if (residual == nullptr) return;
  // Doubles that are not negative sort as their bits do.
  atomicMax(reinterpret_cast<unsigned long long*>(residual),
            static_cast<unsigned long long>(__double_as_longlong(largest)));
}

// Sends this PE's edge rows to its neighbours' halos, and waits for theirs. `arrived` is two
// symmetric signals that start at zero; `iteration` counts from one. jacobi.c says why no barrier
// is needed.
//
// This is a kernel of its own, with one block, because it waits. A large grid that waited could
// fill a shared GPU and keep out the very PE that it waits for.
__global__ void exchange_halos(double* strip, size_t width, int rows, int rows_above,
                               uint64_t* arrived, int iteration) {
  const int me = nvshmem_my_pe();
  const bool has_above = me > 0;
  const bool has_below = me < nvshmem_n_pes() - 1;
  if (has_above) {
    nvshmemx_double_put_signal_block(strip + (rows_above + 1) * width, strip + width, width,
                                     &arrived[kFromBelow], iteration, NVSHMEM_SIGNAL_SET, me - 1);
  }
  if (has_below) {
    nvshmemx_double_put_signal_block(strip, strip + rows * width, width, &arrived[kFromAbove],
                                     iteration, NVSHMEM_SIGNAL_SET, me + 1);
  }
  if (threadIdx.x != 0) return;
  if (has_above) nvshmem_signal_wait_until(&arrived[kFromAbove], NVSHMEM_CMP_GE, iteration);
  if (has_below) nvshmem_signal_wait_until(&arrived[kFromBelow], NVSHMEM_CMP_GE, iteration);
}

template <class T>
T* allocate(size_t bytes) {
  void* memory = nvshmem_calloc(1, bytes);
  if (memory == nullptr) nvshmem_global_exit(1);  // Sundog has said why
  return static_cast<T*>(memory);
}

void copy_and_wait(void* dest, const void* source, size_t bytes, cudaStream_t stream) {
  CHECK_CUDA(cudaMemcpyAsync(dest, source, bytes, cudaMemcpyDefault, stream));
  CHECK_CUDA(cudaStreamSynchronize(stream));
}

Progress solve(Plate plate, double* const strips[2], cudaStream_t stream) {
  const int rows = strip_rows(plate, nvshmem_my_pe());
  const int rows_above = strip_rows(plate, nvshmem_my_pe() - 1);
  auto* arrived = allocate<uint64_t>(2 * sizeof(uint64_t));
  auto* residual = allocate<double>(sizeof(double));
  nvshmem_barrier_all();  // all strips are filled before any halo arrives

  Progress progress = {0, TOLERANCE, 0};
  const double start = seconds_now();
  while (!is_finished(plate, progress)) {
    const int i = ++progress.iterations;
    const bool measure = needs_residual(plate, i);
    relax_rows<<<rows, kThreads, 0, stream>>>(strips[i % 2], strips[(i - 1) % 2], plate.width,
                                              measure ? residual : nullptr);
    exchange_halos<<<1, kThreads, 0, stream>>>(strips[i % 2], plate.width, rows, rows_above,
                                               arrived, i);
    CHECK_CUDA(cudaGetLastError());
    if (measure) {
      nvshmemx_double_max_reduce_on_stream(NVSHMEM_TEAM_WORLD, residual, residual, 1, stream);
      copy_and_wait(&progress.residual, residual, sizeof(double), stream);
      CHECK_CUDA(cudaMemsetAsync(residual, 0, sizeof(double), stream));
    }
  }
  progress.seconds = seconds_now() - start;
  return progress;
}

}  // namespace

int main(int argc, char** argv) {
  nvshmem_init();
  const int me = nvshmem_my_pe();
  const Plate plate = plate_from_arguments(argc, argv, nvshmem_n_pes());
  const int rows = strip_rows(plate, me);

  // Choose a GPU before the first allocation. With more PEs than GPUs, they share.
  int devices = 0;
  CHECK_CUDA(cudaGetDeviceCount(&devices));
  const int device = nvshmem_team_my_pe(NVSHMEMX_TEAM_NODE) % devices;
  CHECK_CUDA(cudaSetDevice(device));
  cudaDeviceProp gpu;
  CHECK_CUDA(cudaGetDeviceProperties(&gpu, device));
  cudaStream_t stream;
  CHECK_CUDA(cudaStreamCreate(&stream));

  auto* whole = allocate<double>(plate_bytes(plate));
  std::vector<double> copy(cells_in(plate, plate.size + 2));
  fill_rows(plate, copy.data(), strip_start(plate, me), rows + 2);
  double* strips[2];
  for (double*& strip : strips) {
    strip = allocate<double>(strip_bytes(plate));
    copy_and_wait(strip, copy.data(), strip_bytes(plate), stream);
  }

  const Progress progress = solve(plate, strips, stream);

  // PE 0 gathers the strips and checks them.
  nvshmemx_double_put_on_stream(whole + cells_in(plate, strip_start(plate, me) + 1),
                                strips[progress.iterations % 2] + plate.width,
                                cells_in(plate, rows), 0, stream);
  nvshmemx_barrier_all_on_stream(stream);
  copy_and_wait(copy.data(), whole, plate_bytes(plate), stream);
  const int status = me == 0 ? report(plate, copy.data(), progress, gpu.name) : 0;

  CHECK_CUDA(cudaStreamDestroy(stream));
  nvshmem_finalize();  // frees the symmetric heap too
  return status;
}
