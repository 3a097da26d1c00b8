#include "runtime/collectives.h"

#include <array>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "sundog/rma/transfer.h"

namespace sundog::runtime {
namespace {

using coll::Buffer;
using coll::Call;
using coll::Copies;
using rma::Access;

// Stack space that stays in the first-level cache. It holds whole elements of any type.
using Tile = std::array<char, 4096>;

std::size_t width_in(const Call& call) { return arch::width_of(call.reduction.type); }

std::size_t bytes_in(const Call& call) { return rma::bytes_of(call.count, width_in(call)); }

// A buffer of no bytes may have any address.
Buffer locate(const Job& job, const Buffer& buffer, std::size_t bytes, Access access) {
  if (bytes == 0) return {};
  return Buffer::symmetric(job.segment_of(buffer.address, bytes, access), job.world().pe(),
                           buffer.address);
}

// The first meeting says that every PE's buffers are ready, and the second that none is in use.
template <class Work>
void run_between_meetings(const Team& team, const Call& call, Work work) {
  team.compare(call);
  if (call.count == 0) return;
  work();
  team.synchronize();
}

}  // namespace

// Each PE stores its part to every peer, so its source may lie anywhere.
void collect(const Job& job, const Team& team, Call call) {
  const std::size_t bytes = bytes_in(call);
  const char* const source = std::exchange(call.source, {}).address;
  const std::vector<std::size_t> counts = team.allgather(call.count);
  std::size_t offset = 0;
  call.count = 0;
  for (int rank = 0; rank < team.size(); rank++) {
    if (rank == team.rank()) offset = bytes_in(call);
    call.count += std::min(counts[rank], SIZE_MAX - call.count);
  }
  call.dest = locate(job, call.dest, bytes_in(call), Access::kStore);
  run_between_meetings(team, call, [&] {
    const Copies dests(team.view(), call.dest, offset, team.rank());
    for (int i = 0; i < team.size(); i++) arch::copy(job.world().cpu(), dests(i), source, bytes);
  });
}

void alltoall_strided(const Job& job, const Team& team, Call call, std::ptrdiff_t dest_stride,
                      std::ptrdiff_t source_stride) {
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

  const char* const source = std::exchange(call.source, {}).address;
  call.dest = locate(job, call.dest, whole.span(whole.dest), Access::kStore);
  call.root = static_cast<int>(dest_stride);  // the senders apply it, so they must agree
  run_between_meetings(team, call, [&] {
    const Copies dests(team.view(), call.dest, team.rank() * call.count * part.dest, team.rank());
    for (int i = 0; i < team.size(); i++) {
      rma::transfer_strided(job.world().cpu(), dests(i),
                            source + dests.rank(i) * call.count * part.source, part);
    }
  });
}

// Each PE takes a slice of the elements through all the ranks, so every source is read once. A
// source is read before its rank's result is stored, which allows a scan in place.
void scan(const Job& job, const Team& team, Call call) {
  const arch::Cpu& cpu = job.world().cpu();
  const std::size_t bytes = bytes_in(call);
  call.dest = locate(job, call.dest, bytes, Access::kStore);
  call.source = locate(job, call.source, bytes, Access::kLoad);

  const auto scan_tile = [&](std::size_t at, std::size_t length) {
    const Copies dests(team.view(), call.dest, at, 0);
    const Copies sources(team.view(), call.source, at, 0);
    std::array<Tile, 2> sums;
    char* before = sums[0].data();
    char* after = sums[1].data();
    std::memset(before, 0, length);
    for (int rank = 0; rank < team.size(); rank++) {
      const std::array<const char*, 2> operands{sources(rank), before};
      cpu.reduce_loop(call.reduction, &after, 1, operands.data(), rank == 0 ? 1 : 2, length);
      arch::copy(cpu, dests(rank), call.kind == coll::Kind::kInclusiveScan ? after : before,
                 length);
      std::swap(before, after);
    }
  };
  run_between_meetings(team, call, [&] {
    for (std::size_t at = team.rank() * sizeof(Tile); at < bytes;
         at += team.size() * sizeof(Tile)) {
      scan_tile(at, std::min(sizeof(Tile), bytes - at));
    }
  });
}

void broadcast_to_others(const Job& job, const Team& team, Call call) {
  const arch::Cpu& cpu = job.world().cpu();
  coll::check_root(cpu, team.view(), call);
  const bool is_root = team.rank() == call.root;
  const std::size_t bytes = bytes_in(call);
  char* const dest = call.dest.address;
  if (!is_root) locate(job, call.dest, bytes, Access::kStore);  // only to check it
  if (bytes <= sizeof(Tile)) {
    // Buffers that are not located go by mailbox, in one hop.
    Tile discarded;
    if (is_root) call.dest = Buffer::local(discarded.data());
    team.run(call);
    return;
  }
  call.dest = {};
  call.source = locate(job, call.source, bytes, Access::kLoad);
  run_between_meetings(team, call, [&] {
    if (!is_root) arch::copy(cpu, dest, Copies(team.view(), call.source, 0, 0)(call.root), bytes);
  });
}

}  // namespace sundog::runtime
