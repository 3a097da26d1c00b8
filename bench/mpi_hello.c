// examples/hello.c for MPI, to compare the time from start to exit.
#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv) {
  int me = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  MPI_Barrier(MPI_COMM_WORLD);
  printf("rank %d\n", me);
  return MPI_Finalize();
}
