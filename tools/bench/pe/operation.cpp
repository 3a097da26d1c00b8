#include "bench/pe/operation.h"

#include <nvshmem.h>

#include <algorithm>

namespace sundog::bench {
namespace {

// A PE's float is noise(index) plus its mark. These are small whole numbers, so a sum is exact in
// any order.
int noise(std::size_t index) {
  return static_cast<int>(static_cast<std::uint32_t>(index) * 0x9e37'79b1U >> 24);
}
int mark(int pe) { return 1 + pe % 1000 * 3; }

void make_data(float* data, std::size_t count, int pe) {
  for (std::size_t i = 0; i < count; i++) data[i] = static_cast<float>(noise(i) + mark(pe));
}

}  // namespace

void fill_source(const Session& session) {
  const std::size_t count = session.capacity / sizeof(float);
  make_data(session.notebook.get(), count, session.pe);
  session.processor.start_copy(session.source, session.notebook.get(), count * sizeof(float));
  session.processor.finish();
}

Operation::Operation(const Session& session, const Series& series)
    : session_(session),
      series_(series),
      left_((session.pe + session.pes - 1) % session.pes),
      right_((session.pe + 1) % session.pes),
      source_(session.source),
      dest_(session.dest) {
  if (session.pe != 0 || (series.via != Via::kPinned && series.via != Via::kPageable)) return;
  host_end_ = session.processor.host_memory(session.capacity, series.via == Via::kPinned);
  make_data(host_end_.get(), session.capacity / sizeof(float), session.pe);
  (series.test == Test::kHostToGpu ? source_ : dest_) = host_end_.get();
}

void Operation::start(std::size_t count) {
  if (series_.via == Via::kNvshmem) {
    start_in_nvshmem(count);
  } else if (series_.via == Via::kNccl) {
    check(start_in_nccl(count));
  } else if (session_.pe == 0) {
    session_.processor.start_copy(dest_, source_, count * sizeof(float));
  }
}

// NVSHMEM ends the job at an error, so its results say nothing.
void Operation::start_in_nvshmem(std::size_t count) {
  const auto call = [stream = session_.processor.stream()](auto on_host, auto on_stream,
                                                           auto... arguments) {
    stream == nullptr ? void(on_host(arguments...)) : void(on_stream(arguments..., stream));
  };
#define SUNDOG_FORMS(name) nvshmem_##name, nvshmemx_##name##_on_stream
  constexpr nvshmem_team_t kAll = NVSHMEM_TEAM_WORLD;
  std::uint64_t* const signals = session_.signals;
  switch (series_.test) {
    case Test::kPut:
      call(SUNDOG_FORMS(float_put), dest_, source_, count, right_);
      return call(SUNDOG_FORMS(quiet));
    case Test::kGet:
      return call(SUNDOG_FORMS(float_get), dest_, source_, count, left_);
    case Test::kHalo:
      halos_++;
      call(SUNDOG_FORMS(float_put_signal), dest_, source_ + count, count, &signals[0], halos_,
           NVSHMEM_SIGNAL_SET, right_);
      call(SUNDOG_FORMS(float_put_signal), dest_ + count, source_, count, &signals[1], halos_,
           NVSHMEM_SIGNAL_SET, left_);
      return call(SUNDOG_FORMS(uint64_wait_until_all), signals, 2, nullptr, NVSHMEM_CMP_GE, halos_);
    case Test::kBroadcast:
      return call(SUNDOG_FORMS(float_broadcast), kAll, dest_, source_, count, 0);
    case Test::kAllreduce:
      return call(SUNDOG_FORMS(float_sum_reduce), kAll, dest_, source_, count);
    case Test::kReduceScatter:
      return call(SUNDOG_FORMS(float_sum_reducescatter), kAll, dest_, source_, count);
    case Test::kAllgather:
      return call(SUNDOG_FORMS(float_fcollect), kAll, dest_, source_, count);
    case Test::kAlltoall:
      return call(SUNDOG_FORMS(float_alltoall), kAll, dest_, source_, count);
    default:
      return call(SUNDOG_FORMS(barrier_all));
  }
#undef SUNDOG_FORMS
}

ncclResult_t Operation::start_in_nccl(std::size_t count) const {
  cudaStream_t stream = session_.processor.stream();
  ncclComm_t comm = session_.comm;
  switch (series_.test) {
    case Test::kBroadcast:
      return ncclBroadcast(source_, dest_, count, ncclFloat, 0, comm, stream);
    case Test::kReduce:
      return ncclReduce(source_, dest_, count, ncclFloat, ncclSum, 0, comm, stream);
    case Test::kAllreduce:
      return ncclAllReduce(source_, dest_, count, ncclFloat, ncclSum, comm, stream);
    case Test::kReduceScatter:
      return ncclReduceScatter(source_, dest_, count, ncclFloat, ncclSum, comm, stream);
    case Test::kAllgather:
      return ncclAllGather(source_, dest_, count, ncclFloat, comm, stream);
    case Test::kAlltoall:
      return ncclAlltoAll(source_, dest_, count, ncclFloat, comm, stream);
    case Test::kGather:
      return ncclGather(source_, dest_, count, ncclFloat, 0, comm, stream);
    case Test::kScatter:
      return ncclScatter(source_, dest_, count, ncclFloat, 0, comm, stream);
    default:
      check(ncclGroupStart());
      check(ncclSend(source_, count, ncclFloat, right_, comm, stream));
      check(ncclRecv(dest_, count, ncclFloat, left_, comm, stream));
      return ncclGroupEnd();
  }
}

std::vector<Operation::Origin> Operation::origins(std::size_t count) const {
  using enum Test;
  const Test test = series_.test;
  if (test == kBarrier ||
      (session_.pe != 0 && (test == kReduce || test == kGather || is_copy(test))))
    return {};
  if (test == kHalo) return {{left_, 1, count}, {right_, 1, 0}};
  if (test == kPut || test == kGet || test == kSendrecv) return {{left_, 1, 0}};

  const bool scatters = test == kReduceScatter || test == kAlltoall || test == kScatter;
  const bool gathers = test == kAllgather || test == kAlltoall || test == kGather;
  const bool sums = test == kReduce || test == kAllreduce || test == kReduceScatter;
  std::vector<Origin> parts(gathers ? session_.pes : 1);
  for (int pe = 0; pe < std::ssize(parts); pe++) {
    parts[pe] = {pe, sums ? session_.pes : 1, scatters ? session_.pe * count : 0};
  }
  return parts;
}

std::size_t Operation::count_wrong(std::size_t count) {
  const Processor& processor = session_.processor;
  const std::vector<Origin> parts = origins(count);
  float* seen = session_.notebook.get();
  const auto copy = [&](float* to, const float* from) {
    if (!parts.empty()) processor.start_copy(to, from, parts.size() * count * sizeof(float));
    processor.finish();
  };
  std::fill_n(seen, parts.size() * count, -1.0F);
  copy(dest_, seen);
  session_.meet();
  start(count);
  processor.finish();
  session_.meet();
  copy(seen, dest_);

  std::size_t wrong = 0;
  for (const auto [first_pe, pe_count, index] : parts) {
    int marks = 0;
    for (int pe = first_pe; pe < first_pe + pe_count; pe++) marks += mark(pe);
    for (std::size_t i = 0; i < count; i++) {
      wrong += seen[i] == static_cast<float>(noise(index + i) * pe_count + marks) ? 0 : 1;
    }
    seen += count;
  }
  return wrong;
}

}  // namespace sundog::bench
