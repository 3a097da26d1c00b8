// The exchange in NCCL, for 8 ranks on one GPU: a kernel packs, a group has one message for each
// neighbour, and a kernel unpacks.
#define OMPI_SKIP_MPICXX
#include <mpi.h>
#include <nccl.h>

#include "stencil.cuh"

using namespace stencil;

template <bool Packs>
__global__ void move(Cube cube, const Chunk* chunks, double* field, double* buffer) {
  const Chunk chunk = chunks[blockIdx.x];
  chunk.move<Packs>(cube, field, buffer);
}

int main(int argc, char** argv) {
  int rank = 0;
  int ranks = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  check(cudaSetDevice(0));
  ncclUniqueId id;
  if (rank == 0) ncclGetUniqueId(&id);
  MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
  ncclComm_t comm = nullptr;
  require(ncclCommInitRank(&comm, ranks, id, rank) == ncclSuccess, "NCCL did not start");

  for (const int edge : {32, 128, 256}) {
    const Cube cube(edge, ranks, rank);
    const Chunks chunks(cube);
    const std::vector<Message> messages = messages_of(cube);
    double* const field = allocate<double>(cube.cells());
    double* const outbox = allocate<double>(chunks.cells);
    double* const inbox = allocate<double>(chunks.cells);
    const auto exchange = [&](cudaStream_t stream) {
      move<true><<<chunks.count, Chunk::kThreads, 0, stream>>>(cube, chunks.all, field, outbox);
      ncclGroupStart();
      for (const Message& each : messages) {
        ncclSend(outbox + each.packed_at, each.cells, ncclDouble, each.peer, comm, stream);
        ncclRecv(inbox + each.packed_at, each.cells, ncclDouble, each.peer, comm, stream);
      }
      require(ncclGroupEnd() == ncclSuccess, "a group failed");
      move<false><<<chunks.count, Chunk::kThreads, 0, stream>>>(cube, chunks.all, field, inbox);
    };
    print(cube, "block", time_on_gpu(cube, field, exchange, [] { MPI_Barrier(MPI_COMM_WORLD); }));
  }
  ncclCommDestroy(comm);
  MPI_Finalize();
}
