// The exchange in MPI, by the faster of hand-packed persistent messages and a neighbourhood
// collective on subarrays. Either way a PE copies its cells to itself directly.
#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include <cstring>

#include "stencil.h"

namespace {

using namespace stencil;

struct Box {
  double* first;
  std::size_t row_pitch;
  std::size_t plane_pitch;
};

void copy(Box to, Box from, const int* size) {
  for (int z = 0; z < size[0]; z++) {
    for (int y = 0; y < size[1]; y++) {
      double* const dest = to.first + z * to.plane_pitch + y * to.row_pitch;
      const double* const source = from.first + z * from.plane_pitch + y * from.row_pitch;
      size[2] == kWidth ? std::memcpy(dest, source, kWidth * sizeof(double))
                        : std::memcpy(dest, source, size[2] * sizeof(double));
    }
  }
}

double slowest(double own) {
  MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return own;
}

class Exchange {
 public:
  explicit Exchange(const Cube& cube) : cube_(cube), field_(cube.cells()) {
    for (const Region& region : regions_of(cube))
      (region.to == cube.rank ? own_ : far_).push_back(region);
  }

  double by_messages() {
    std::vector<double> outbox(far_.back().packed_at + far_.back().cells());
    std::vector<double> inbox(outbox.size());
    std::vector<MPI_Request> receives;
    std::vector<MPI_Request> sends;
    for (const auto [peer, at, cells] : messages_of(cube_)) {
      MPI_Recv_init(&inbox[at], cells, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD,
                    &receives.emplace_back());
      MPI_Send_init(&outbox[at], cells, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &sends.emplace_back());
    }
    const auto count = static_cast<int>(sends.size());
    const auto exchange = [&] {
      MPI_Startall(count, receives.data());
      for (const Region& each : far_) copy(packed(outbox, each), in_field(each.source), each.size);
      MPI_Startall(count, sends.data());
      copy_own();
      MPI_Waitall(count, receives.data(), MPI_STATUSES_IGNORE);
      for (const Region& each : far_) copy(in_field(each.dest), packed(inbox, each), each.size);
      MPI_Waitall(count, sends.data(), MPI_STATUSES_IGNORE);
    };
    return time_on_host(cube_, field_.data(), exchange, slowest);
  }

  double by_collective() {
    std::vector<int> peers;
    std::vector<MPI_Datatype> sources;
    std::vector<MPI_Datatype> dests;
    const int shape[] = {cube_.pitch(), cube_.pitch(), cube_.pitch()};
    for (const Region& region : far_) {
      peers.push_back(region.to);
      for (auto [types, start] : {std::pair{&sources, region.source}, {&dests, region.dest}}) {
        MPI_Type_create_subarray(3, shape, region.size, start, MPI_ORDER_C, MPI_DOUBLE,
                                 &types->emplace_back());
        MPI_Type_commit(&types->back());
      }
    }
    const auto count = static_cast<int>(peers.size());
    const std::vector<int> ones(count, 1);
    const std::vector<MPI_Aint> zeros(count);
    MPI_Comm graph = MPI_COMM_NULL;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, count, peers.data(), ones.data(), count,
                                   peers.data(), ones.data(), MPI_INFO_NULL, 0, &graph);
    const auto exchange = [&] {
      MPI_Neighbor_alltoallw(field_.data(), ones.data(), zeros.data(), sources.data(),
                             field_.data(), ones.data(), zeros.data(), dests.data(), graph);
      copy_own();
    };
    return time_on_host(cube_, field_.data(), exchange, slowest);
  }

 private:
  Box in_field(const int* at) {
    return {&field_[cube_.at(at[0], at[1], at[2])], cube_.at(0, 1, 0), cube_.at(1, 0, 0)};
  }

  static Box packed(std::vector<double>& buffer, const Region& region) {
    const std::size_t row = region.size[2];
    return {&buffer[region.packed_at], row, row * region.size[1]};
  }

  void copy_own() {
    for (const Region& each : own_) copy(in_field(each.dest), in_field(each.source), each.size);
  }

  Cube cube_;
  std::vector<double> field_;
  std::vector<Region> own_;
  std::vector<Region> far_;
};

}  // namespace

int main(int argc, char** argv) {
  int rank = 0;
  int ranks = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  for (const int edge : {16, 64, 256}) {
    const Cube cube(edge, ranks, rank);
    Exchange exchange(cube);
    const double by_messages = exchange.by_messages();
    print(cube, "block", std::min(by_messages, exchange.by_collective()));
  }
  MPI_Finalize();
}
