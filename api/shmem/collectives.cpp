#include "api/shmem/collectives.h"

#include <array>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "sundog/rma/transfer.h"

namespace sundog::openshmem {
namespace {

using coll::Buffer;
using coll::Call;
using rma::Access;

// Stack space that stays in the first-level cache. It holds whole elements of any type.
using Tile = std::array<char, 4096>;

std::size_t width_in(const Call& call) { return arch::width_of(call.reduction.type); }

std::size_t bytes_in(const Call& call) { return rma::bytes_of(call.count, width_in(call)); }

// Checks that a buffer is symmetric. One of no bytes may have any address.
void check(const shmem::Job& job, const Buffer& buffer, std::size_t bytes, Access access) {
  if (bytes != 0) job.segment_of(buffer.address, bytes, access);
}

// The members, from this PE on, so that they do not all queue at one.
template <class Visit>
void for_each_member(const Team& team, Visit visit) {
  for (int i = 0; i < team.size(); i++) {
    const int rank = (team.rank() + i) % team.size();
    visit(rank, team.pe_of(rank));
  }
}

// The first handshake says that every PE's buffers are ready, and the second that none is in use.
// The PEs also compare `shared`, a buffer that they reach on each other.
template <class Work>
void run_between_handshakes(const shmem::Job& job, const Team& team, Call call,
                            const Buffer& shared, Work work) {
  call.dest = call.source = {};
  if (call.count != 0) {
    call.dest.offset = job.find_segment(shared.address, 1)->offset_of(shared.address);
  }
  call.source.offset = call.root;  // which may hold a stride too long for its own field
  team.compare(call);
  if (call.count == 0) return;
  work();
  job.quiet_network();
  team.synchronize();
}

}  // namespace

// Each PE stores its part to every peer, so its source may lie anywhere.
void collect(const shmem::HostCaller& caller, const shmem::Job& job, const Team& team, Call call) {
  const std::size_t bytes = bytes_in(call);
  const std::vector<std::size_t> counts = team.allgather(call.count);
  std::size_t offset = 0;
  call.count = 0;
  for (int rank = 0; rank < team.size(); rank++) {
    if (rank == team.rank()) offset = bytes_in(call);
    call.count += std::min(counts[rank], SIZE_MAX - call.count);
  }
  check(job, call.dest, bytes_in(call), Access::kStore);
  run_between_handshakes(job, team, call, call.dest, [&] {
    for_each_member(team, [&](int /*rank*/, int pe) {
      caller.put(call.dest.address + offset, call.source.address, bytes, pe, shmem::kOnQuiet);
    });
  });
}

void alltoall_strided(const shmem::HostCaller& caller, const shmem::Job& job, const Team& team,
                      Call call, std::ptrdiff_t dest_stride, std::ptrdiff_t source_stride) {
  const std::size_t width = width_in(call);
  const auto is_stride = [&](std::ptrdiff_t stride) {
    return stride >= 1 && rma::bytes_of(stride, width) <= PTRDIFF_MAX;
  };
  if (!is_stride(dest_stride) || !is_stride(source_stride)) {
    fail(Cause::kArgument, "strides of {} and {} are not possible; pass 1 or more for each",
         dest_stride, source_stride);
  }
  const auto scale = static_cast<std::ptrdiff_t>(width);
  const rma::Strides part{dest_stride * scale, source_stride * scale, width, call.count};
  rma::Strides whole = part;
  whole.count = rma::bytes_of(call.count, team.size());

  check(job, call.dest, whole.span(whole.dest), Access::kStore);
  call.root = static_cast<int>(dest_stride);  // the senders apply it, so they must agree
  run_between_handshakes(job, team, call, call.dest, [&] {
    for_each_member(team, [&](int rank, int pe) {
      caller.put_strided(call.dest.address + team.rank() * call.count * part.dest,
                         call.source.address + rank * call.count * part.source, part, pe);
    });
  });
}

// Each PE takes a slice of the elements through all the ranks, so every source is read once. A
// source is read before its rank's result is stored, which allows a scan in place.
void scan(const shmem::HostCaller& caller, const shmem::Job& job, const Team& team, Call call) {
  const arch::Cpu& cpu = job.world().cpu();
  const std::size_t bytes = bytes_in(call);
  check(job, call.dest, bytes, Access::kStore);
  check(job, call.source, bytes, Access::kLoad);

  const auto scan_tile = [&](std::size_t at, std::size_t length) {
    std::array<Tile, 3> tiles;
    char* const source = tiles[0].data();
    char* before = tiles[1].data();
    char* after = tiles[2].data();
    std::memset(before, 0, length);
    for (int rank = 0; rank < team.size(); rank++) {
      caller.get(source, call.source.address + at, length, team.pe_of(rank), shmem::kOnReturn);
      const std::array<const char*, 2> operands{source, before};
      cpu.reduce_loop(call.reduction, &after, 1, operands.data(), rank == 0 ? 1 : 2, length);
      caller.put(call.dest.address + at,
                 call.control == coll::Control::kInclusiveScan ? after : before, length,
                 team.pe_of(rank), shmem::kOnReturn);
      std::swap(before, after);
    }
  };
  run_between_handshakes(job, team, call, call.dest, [&] {
    for (std::size_t at = team.rank() * sizeof(Tile); at < bytes;
         at += team.size() * sizeof(Tile)) {
      scan_tile(at, std::min(sizeof(Tile), bytes - at));
    }
  });
}

void broadcast_to_others(const shmem::HostCaller& caller, const shmem::Job& job, const Team& team,
                         Call call) {
  const arch::Cpu& cpu = job.world().cpu();
  coll::check_root(cpu, team.view(), call);
  const bool is_root = team.rank() == call.root;
  const std::size_t bytes = bytes_in(call);
  if (!is_root) check(job, call.dest, bytes, Access::kStore);
  if (bytes <= sizeof(Tile) || team.spans_nodes()) {
    // Buffers that are not located go by mailbox, in one hop; or between nodes, once to each.
    Tile discarded;
    if (is_root) call.dest = Buffer::local(team.spans_nodes() ? nullptr : discarded.data());
    team.run(call);
    return;
  }
  check(job, call.source, bytes, Access::kLoad);
  run_between_handshakes(job, team, call, call.source, [&] {
    if (is_root) return;
    caller.get(call.dest.address, call.source.address, bytes, team.pe_of(call.root),
               shmem::kOnReturn);
  });
}

}  // namespace sundog::openshmem
