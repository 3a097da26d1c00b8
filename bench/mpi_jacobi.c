// examples/jacobi.c as an MPI program would be written, for comparison.
#define _POSIX_C_SOURCE 200809L
#include <mpi.h>

#include "../examples/plate.h"

static void exchange_halos(Plate plate, double* strip, int me) {
  const int rows = strip_rows(plate, me);
  const int peers[2] = {me > 0 ? me - 1 : MPI_PROC_NULL,
                        me < plate.pes - 1 ? me + 1 : MPI_PROC_NULL};
  const int halos[2] = {0, rows + 1};
  const int edges[2] = {1, rows};
  MPI_Request requests[4];
  for (int side = 0; side < 2; side++) {
    MPI_Irecv(strip + cells_in(plate, halos[side]), plate.width, MPI_DOUBLE, peers[side], 0,
              MPI_COMM_WORLD, &requests[side]);
    MPI_Isend(strip + cells_in(plate, edges[side]), plate.width, MPI_DOUBLE, peers[side], 0,
              MPI_COMM_WORLD, &requests[2 + side]);
  }
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

int main(int argc, char** argv) {
  int me = 0;
  int pes = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  MPI_Comm_size(MPI_COMM_WORLD, &pes);
  const Plate plate = plate_from_arguments(argc, argv, pes);
  const int rows = strip_rows(plate, me);
  double* strips[2];
  for (int i = 0; i < 2; i++) {
    strips[i] = malloc(strip_bytes(plate));
    fill_rows(plate, strips[i], strip_start(plate, me), rows + 2);
  }
  MPI_Barrier(MPI_COMM_WORLD);

  Progress progress = {0, TOLERANCE, 0};
  const double start = seconds_now();
  while (!is_finished(plate, progress)) {
    const int i = ++progress.iterations;
    const double change = relax(plate, strips[i % 2], strips[(i - 1) % 2], rows);
    exchange_halos(plate, strips[i % 2], me);
    if (needs_residual(plate, i)) {
      MPI_Allreduce(&change, &progress.residual, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
  }
  progress.seconds = seconds_now() - start;

  double* whole = malloc(plate_bytes(plate));
  int counts[pes];
  int starts[pes];
  for (int pe = 0; pe < pes; pe++) {
    counts[pe] = (int)cells_in(plate, strip_rows(plate, pe));
    starts[pe] = (int)cells_in(plate, strip_start(plate, pe) + 1);
  }
  MPI_Gatherv(strips[progress.iterations % 2] + plate.width, counts[me], MPI_DOUBLE, whole, counts,
              starts, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  const int status = me == 0 ? report(plate, whole, progress, "the CPU") : 0;
  MPI_Finalize();
  return status;
}
