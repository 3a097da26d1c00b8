// A 2-D Jacobi solver on CPUs: neighbours trade halos by put-with-signal, and all PEs reduce the
// residual. plate.h describes the problem.
//
//   sundog cc -O2 jacobi.c -o jacobi && sundog run -n 4 ./jacobi [SIZE [ITERATIONS]]
#include <nvshmem.h>

#include "plate.h"

enum { FROM_ABOVE, FROM_BELOW };

// Sends this PE's edge rows to its neighbours' halos, and waits for theirs. `arrived` is two
// symmetric signals that start at zero; `iteration` counts from one.
//
// No barrier is needed, as long as iterations alternate between two strips: a neighbour writes to
// this strip again two iterations on, and cannot get there before this PE has finished reading it.
static void exchange_halos(Plate plate, double* strip, uint64_t* arrived, int iteration) {
  const int me = nvshmem_my_pe();
  const int has_above = me > 0;
  const int has_below = me < plate.pes - 1;
  if (has_above) {
    double* their_halo = strip + cells_in(plate, strip_rows(plate, me - 1) + 1);
    nvshmem_double_put_signal(their_halo, strip + cells_in(plate, 1), plate.width,
                              &arrived[FROM_BELOW], iteration, NVSHMEM_SIGNAL_SET, me - 1);
  }
  if (has_below) {
    nvshmem_double_put_signal(strip, strip + cells_in(plate, strip_rows(plate, me)), plate.width,
                              &arrived[FROM_ABOVE], iteration, NVSHMEM_SIGNAL_SET, me + 1);
  }
  // "At least", not "equal": a neighbour may already be one iteration ahead.
  if (has_above) nvshmem_signal_wait_until(&arrived[FROM_ABOVE], NVSHMEM_CMP_GE, iteration);
  if (has_below) nvshmem_signal_wait_until(&arrived[FROM_BELOW], NVSHMEM_CMP_GE, iteration);
}

static void* allocate(size_t bytes) {
  void* memory = nvshmem_calloc(1, bytes);
  if (memory == NULL) nvshmem_global_exit(1);  // Sundog has said why
  return memory;
}

int main(int argc, char** argv) {
  nvshmem_init();
  const int me = nvshmem_my_pe();
  const Plate plate = plate_from_arguments(argc, argv, nvshmem_n_pes());
  const int rows = strip_rows(plate, me);

  uint64_t* arrived = allocate(2 * sizeof(uint64_t));
  double* residual = allocate(sizeof(double));
  double* whole = allocate(plate_bytes(plate));
  double* strips[2];
  for (int i = 0; i < 2; i++) {
    strips[i] = allocate(strip_bytes(plate));
    fill_rows(plate, strips[i], strip_start(plate, me), rows + 2);
  }
  nvshmem_barrier_all();  // or a fast neighbour's first halo could be filled over

  Progress progress = {0, TOLERANCE, 0};
  const double start = seconds_now();
  while (!is_finished(plate, progress)) {
    const int i = ++progress.iterations;
    *residual = relax(plate, strips[i % 2], strips[(i - 1) % 2], rows);
    exchange_halos(plate, strips[i % 2], arrived, i);
    if (needs_residual(plate, i)) {
      nvshmem_double_max_reduce(NVSHMEM_TEAM_WORLD, residual, residual, 1);
      progress.residual = *residual;
    }
  }
  progress.seconds = seconds_now() - start;

  // PE 0 gathers the strips and checks them.
  nvshmem_double_put(whole + cells_in(plate, strip_start(plate, me) + 1),
                     strips[progress.iterations % 2] + plate.width, cells_in(plate, rows), 0);
  nvshmem_barrier_all();
  const int status = me == 0 ? report(plate, whole, progress, "the CPU") : 0;

  nvshmem_finalize();  // frees the symmetric heap too
  return status;
}
