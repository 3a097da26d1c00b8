// A user's program that counts the PEs with both MPI and NVSHMEM. Its argument says how they start.
#include <mpi.h>
#include <nvshmem.h>
#include <nvshmemx.h>
#include <stdio.h>
#include <string.h>

static void start(const char* order) {
  if (strcmp(order, "nvshmem_first") == 0) {
    nvshmem_init();
    MPI_Init(NULL, NULL);
    return;
  }
  MPI_Init(NULL, NULL);
  if (strcmp(order, "mpi_first") == 0) {
    nvshmem_init();
    return;
  }
  MPI_Comm world = MPI_COMM_WORLD;
  nvshmemx_init_attr_t attributes;
  attributes.mpi_comm = &world;
  nvshmemx_init_attr(NVSHMEMX_INIT_WITH_MPI_COMM, &attributes);
}

int main(int argc, char** argv) {
  start(argv[argc - 1]);
  int rank = -1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int ranks = 1;
  MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);

  int* pes = nvshmem_calloc(1, sizeof(int));
  nvshmem_int_atomic_inc(pes, 0);
  nvshmem_barrier_all();
  printf("PE %d of %d\n", nvshmem_my_pe(), nvshmem_int_g(pes, 0));
  const int agree = rank == nvshmem_my_pe() && ranks == nvshmem_n_pes();

  nvshmem_free(pes);
  nvshmem_finalize();
  MPI_Finalize();
  return agree ? 0 : 1;
}
