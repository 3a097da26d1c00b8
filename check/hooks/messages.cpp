// The calls of MPI and NCCL by which one PE can learn how far another is.
#include "check/hooks/next.h"
#include "check/opaque_sync.h"

namespace sundog::check {
namespace {

void begin_message() {
  with_actor([](Actor& actor) { begin_opaque_sync(actor.strand); });
}

void end_message() {
  with_actor([](Actor& actor) { end_opaque_sync(actor.strand); });
}

}  // namespace

#define SUNDOG_MESSAGE(name) SUNDOG_SURROUND(name, begin_message(), end_message())
// One that also has a non-blocking form.
#define SUNDOG_MPI(blocking, other) SUNDOG_MESSAGE(MPI_##blocking) SUNDOG_MESSAGE(MPI_I##other)

// clang-format off
SUNDOG_MPI(Send, send)            SUNDOG_MPI(Ssend, ssend)          SUNDOG_MPI(Bsend, bsend)
SUNDOG_MPI(Rsend, rsend)          SUNDOG_MPI(Recv, recv)            SUNDOG_MPI(Mrecv, mrecv)
SUNDOG_MPI(Probe, probe)          SUNDOG_MPI(Mprobe, mprobe)        SUNDOG_MPI(Barrier, barrier)
SUNDOG_MPI(Bcast, bcast)          SUNDOG_MPI(Reduce, reduce)        SUNDOG_MPI(Allreduce, allreduce)
SUNDOG_MPI(Gather, gather)        SUNDOG_MPI(Gatherv, gatherv)      SUNDOG_MPI(Allgather, allgather)
SUNDOG_MPI(Scatter, scatter)      SUNDOG_MPI(Scatterv, scatterv)    SUNDOG_MPI(Allgatherv, allgatherv)
SUNDOG_MPI(Alltoall, alltoall)    SUNDOG_MPI(Alltoallv, alltoallv)  SUNDOG_MPI(Alltoallw, alltoallw)
SUNDOG_MPI(Scan, scan)            SUNDOG_MPI(Exscan, exscan)
SUNDOG_MPI(Reduce_scatter, reduce_scatter)
SUNDOG_MPI(Reduce_scatter_block, reduce_scatter_block)
SUNDOG_MPI(Neighbor_allgather, neighbor_allgather)
SUNDOG_MPI(Neighbor_allgatherv, neighbor_allgatherv)
SUNDOG_MPI(Neighbor_alltoall, neighbor_alltoall)
SUNDOG_MPI(Neighbor_alltoallv, neighbor_alltoallv)
SUNDOG_MPI(Neighbor_alltoallw, neighbor_alltoallw)

SUNDOG_MESSAGE(MPI_Sendrecv)      SUNDOG_MESSAGE(MPI_Sendrecv_replace)
SUNDOG_MESSAGE(MPI_Start)         SUNDOG_MESSAGE(MPI_Startall)
SUNDOG_MESSAGE(MPI_Wait)          SUNDOG_MESSAGE(MPI_Waitall)
SUNDOG_MESSAGE(MPI_Waitany)       SUNDOG_MESSAGE(MPI_Waitsome)
SUNDOG_MESSAGE(MPI_Test)          SUNDOG_MESSAGE(MPI_Testall)
SUNDOG_MESSAGE(MPI_Testany)       SUNDOG_MESSAGE(MPI_Testsome)
SUNDOG_MESSAGE(MPI_Win_fence)     SUNDOG_MESSAGE(MPI_Win_sync)
SUNDOG_MESSAGE(MPI_Win_lock)      SUNDOG_MESSAGE(MPI_Win_unlock)
SUNDOG_MESSAGE(MPI_Win_flush)     SUNDOG_MESSAGE(MPI_Win_flush_all)
SUNDOG_MESSAGE(MPI_Win_post)      SUNDOG_MESSAGE(MPI_Win_start)
SUNDOG_MESSAGE(MPI_Win_complete)  SUNDOG_MESSAGE(MPI_Win_wait)

// On a stream NCCL's work is also an unchecked kernel.
SUNDOG_MESSAGE(ncclAllReduce)     SUNDOG_MESSAGE(ncclReduce)        SUNDOG_MESSAGE(ncclReduceScatter)
SUNDOG_MESSAGE(ncclAllGather)     SUNDOG_MESSAGE(ncclGather)        SUNDOG_MESSAGE(ncclScatter)
SUNDOG_MESSAGE(ncclBroadcast)     SUNDOG_MESSAGE(ncclBcast)         SUNDOG_MESSAGE(ncclAlltoAll)
SUNDOG_MESSAGE(ncclSend)          SUNDOG_MESSAGE(ncclRecv)          SUNDOG_MESSAGE(ncclGroupEnd)
// clang-format on

}  // namespace sundog::check
