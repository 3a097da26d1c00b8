// Bad arguments, ranks that disagree, and ranks that are absent, leave or die.
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "model.h"

namespace checks {
namespace {

ncclResult_t sum(const Rank& on, std::size_t count, ncclDataType_t type = ncclInt,
                 ncclRedOp_t op = ncclSum) {
  return ncclAllReduce(on.memory, on.memory, count, type, op, on.comm, on.stream);
}

void bad_calls(const Rank& self) {
  char* const buffer = self.memory;
  ncclComm_t comm = self.comm;
  cudaStream_t stream = self.stream;
  constexpr auto kBad = ncclInvalidArgument;
  const std::string who = "rank " + std::to_string(self.rank) + ": ncclBcast: root -1";
  GIVES(kBad, ncclBcast(buffer, 1, ncclInt, -1, comm, stream), who.c_str());
  GIVES(kBad, ncclGather(buffer, buffer, 1, ncclInt, self.size, comm, stream), "out of range");
  GIVES(kBad, ncclSend(buffer, 1, ncclInt, 99, comm, stream), "ncclSend", "peer 99");
  GIVES(kBad, ncclRecv(buffer, 1, ncclInt, -1, comm, stream), "ncclRecv", "peer -1");
  GIVES(kBad, sum(self, 1, ncclNumTypes), "12 is not a data type");
  GIVES(kBad, sum(self, 1, ncclInt, ncclRedOp_t(77)), "77 is not an operation");
  GIVES(kBad, sum(self, SIZE_MAX / 2), "too large");
  GIVES(kBad, ncclAllGather(nullptr, buffer, 1, ncclInt, comm, stream), "`sendbuff` is null");
  GIVES(kBad, ncclAllGather(buffer, nullptr, 1, ncclInt, comm, stream), "`recvbuff` is null");
  GIVES(kBad, ncclCommCount(comm, nullptr), "is null");
  GIVES(kBad, ncclCommRevoke(comm, 5), "flags are 5");
  int on_stack = 0;
  if (device::is_gpu()) {
    if (!device::reaches_host_memory()) {
      GIVES(kBad, ncclBcast(&on_stack, 1, ncclInt, 0, comm, stream), "cannot reach");
    }
  } else {
    GIVES(kBad, ncclBcast(buffer, 1, ncclInt, 0, comm, reinterpret_cast<cudaStream_t>(&on_stack)),
          "no GPU");
  }

  ncclRedOp_t op = ncclSum;
  OK(ncclRedOpCreatePreMulSum(&op, &on_stack, ncclInt, ncclScalarHostImmediate, comm));
  GIVES(kBad, sum(self, 1, ncclFloat, op), "for this type");
  OK(ncclRedOpDestroy(op, comm));
  GIVES(kBad, sum(self, 1, ncclInt, op), "not an operation");
  GIVES(kBad, ncclRedOpDestroy(ncclSum, comm), "not a live");

  // One bad call drops its whole group. Only rank 0 has the good one, so running it would hang.
  OK(ncclGroupStart());
  if (self.rank == 0) OK(sum(self, 1));
  GIVES(kBad, sum(self, 1, ncclNumTypes));
  GIVES(kBad, ncclGroupEnd());

  GIVES(ncclInvalidUsage, ncclRecv(buffer, 1, ncclInt, self.rank, comm, stream), "itself");
  GIVES(ncclInvalidUsage, ncclSend(buffer, 1, ncclInt, self.rank, comm, stream), "itself");
  exercise(self);
}

void bad_communicators(const Rank& self) {
  constexpr auto kBad = ncclInvalidArgument;
  ncclComm_t stale = new_communicator(self);
  OK(ncclCommDestroy(stale));
  int answer = 0;
  for (ncclComm_t comm : {stale, ncclComm_t{}, reinterpret_cast<ncclComm_t>(&answer)}) {
    GIVES(kBad, ncclBcast(self.memory, 1, ncclInt, 0, comm, self.stream), "not a communicator");
    GIVES(kBad, ncclCommUserRank(comm, &answer), "ncclCommUserRank");
    GIVES(comm == nullptr ? ncclSuccess : kBad, ncclCommDestroy(comm));
    GIVES(comm == nullptr ? ncclSuccess : kBad, ncclCommAbort(comm));
  }

  ncclComm_t comm = nullptr;
  GIVES(kBad, ncclCommInitRank(&comm, 2, {}, 2), "rank 2 of 2");
  GIVES(kBad, ncclCommInitRank(&comm, 0, {}, 0), "rank 0 of 0");
  GIVES(kBad, ncclCommInitRank(nullptr, 1, {}, 0), "`comm` is null");
  GIVES(kBad, ncclCommInitRank(&comm, 2, {}, 0), "unique id");
  GIVES(kBad, ncclCommInitRankScalable(&comm, 2, 0, 0, nullptr, nullptr), "unique ids");
  GIVES(kBad, ncclCommInitAll(&comm, 0, nullptr), "count is 0");
  GIVES(kBad, ncclGetUniqueId(nullptr), "is null");
  ncclConfig_t blank{};
  GIVES(kBad, ncclCommInitRankConfig(&comm, 1, {}, 0, &blank), "NCCL_CONFIG_INITIALIZER");
  for (int excluded : {self.rank, self.size}) {
    GIVES(kBad, ncclCommShrink(self.comm, &excluded, 1, &comm, nullptr, 0), "cannot be excluded");
  }
  REQUIRE(comm == nullptr);
}

void bad_settings(const Rank& /*self*/) {
  for (const char* name : {"NCCL_ALGO", "NCCL_COMM_ID", "NCCL_SOCKET_IFNAME", "SUNDOG_ALGORITHM"}) {
    setenv(name, "nonsense", 1);
    ncclComm_t comm = nullptr;
    const bool is_well_formed = std::string(name) == "NCCL_SOCKET_IFNAME";
    GIVES(is_well_formed ? ncclInvalidUsage : ncclInvalidArgument,
          ncclCommInitRank(&comm, 1, {}, 0), name, "nonsense");
    unsetenv(name);
  }
  for (const char* address : {"127.0.0.1", "127.0.0.1:", ":4000", "127.0.0.1:0", "127.0.0.1:65536",
                              "127.0.0.1:http", "::1:4000", "[::1]", "[::1:4000"}) {
    setenv("NCCL_COMM_ID", address, 1);
    ncclUniqueId id;
    GIVES(ncclInvalidArgument, ncclGetUniqueId(&id), address, "is malformed", "HOST:PORT");
  }
  unsetenv("NCCL_COMM_ID");
}

// Rank 1 comes too late, when nothing listens at the id's address.
void absences(const Rank& self) {
  const ncclUniqueId id = shared_id(self);
  setenv("SUNDOG_START_TIMEOUT", "0.5", 1);
  ncclComm_t comm = nullptr;
  if (self.rank == 0) {
    GIVES(ncclRemoteError, ncclCommInitRank(&comm, 2, id, 0), "rank 1 did not arrive",
          "SUNDOG_START_TIMEOUT");
  }
  barrier();
  if (self.rank == 1) {
    GIVES(ncclRemoteError, ncclCommInitRank(&comm, 2, id, 1), "rank 1: ", "the unique id");
  }
  unsetenv("SUNDOG_START_TIMEOUT");
  REQUIRE(comm == nullptr);
}

// Rank 0 differs from the others. All must fail, and for good.
void disagree(const Rank& self, const std::function<ncclResult_t(const Rank&, bool)>& call,
              std::initializer_list<const char*> texts) {
  const Rank end = self.in(new_communicator(self));
  OK(end.outcome(sum(end, 1)));
  barrier();
  gives(__FILE__, __LINE__, ncclInvalidUsage, end.outcome(call(end, self.rank == 0)), texts);
  GIVES(ncclInvalidUsage, sum(end, 1), "mismatch");
  OK(ncclCommAbort(end.comm));
}

void counts_differ(const Rank& self) {
  disagree(self, [](const Rank& on, bool odd) { return sum(on, odd ? 409'598 : 409'600); },
           {"count", "409598 on rank 0", "409600 on rank"});
  disagree(self, [](const Rank& on, bool odd) { return sum(on, odd ? 0 : 1); },
           {"count", " 0 on rank 0", " 1 on rank", "number 2"});
  disagree(self, [](const Rank& on, bool odd) { return sum(on, odd ? 2 : 500'000); },
           {"count", " 2 on rank 0", "500000 on rank"});

  const Rank end = self.in(new_communicator(self));
  if (self.rank == 0) OK(ncclSend(end.memory, 3, ncclInt, 1, end.comm, end.stream));
  if (self.rank == 1) {
    GIVES(ncclInvalidUsage, end.outcome(ncclRecv(end.memory, 2, ncclInt, 0, end.comm, end.stream)),
          "rank 0 sent 12 bytes to a receive of 8");
  }
  barrier();
  GIVES(ncclInvalidUsage, end.outcome(ncclSuccess), "12 bytes");
  OK(ncclCommAbort(end.comm));
}

void calls_differ(const Rank& self) {
  disagree(self, [](const Rank& on, bool odd) { return sum(on, 9, odd ? ncclFloat : ncclInt); },
           {"number 2", "the type", "float on rank 0", "int32"});
  disagree(self,
           [](const Rank& on, bool odd) { return sum(on, 9, ncclInt, odd ? ncclMax : ncclSum); },
           {"the operation", "max on rank 0"});
  disagree(self,
           [](const Rank& on, bool odd) { return sum(on, 9, ncclInt, odd ? ncclAvg : ncclSum); },
           {"the operation", "average on rank 0"});
  disagree(self,
           [](const Rank& on, bool odd) {
             return ncclBcast(on.memory, 9, ncclInt, odd ? 0 : 1, on.comm, on.stream);
           },
           {"the root", "0 on rank 0"});
  disagree(self,
           [](const Rank& on, bool odd) {
             return odd ? ncclBcast(on.memory, 9, ncclInt, 0, on.comm, on.stream) : sum(on, 9);
           },
           {"the call", "broadcast on rank 0", "allreduce"});
}

// Rank 0 is stuck in two communicators, which the others never use.
void abort_order(const Rank& self) {
  for (const int first : {0, 1}) {
    std::vector<Rank> ends{self.in(new_communicator(self)), self.in(new_communicator(self))};
    ends[1].stream = device::new_stream();
    std::vector<std::jthread> callers;
    if (self.rank != 0) barrier();
    for (const Rank& end : ends) {
      if (self.rank != 0) break;
      if (device::is_gpu()) {
        OK(sum(end, 100'000));
      } else {
        callers.emplace_back([end] { REQUIRE(sum(end, 1) != ncclSuccess); });
      }
    }
    nap(20);
    OK(ncclCommAbort(ends[first].comm));
    OK(ncclCommAbort(ends[1 - first].comm));
    callers.clear();
    for (const Rank& end : ends) device::synchronize(end.stream);
    if (self.rank == 0) barrier();
  }
  exercise(self);
}

void peer_aborts(const Rank& self) {
  const Rank end = self.in(new_communicator(self));
  if (self.rank != 0) GIVES(ncclRemoteError, end.outcome(sum(end, 5)), "rank 0 has ended");
  OK(ncclCommAbort(end.comm));
}

// Rank 2 stays away, so only the abort can end the others' wait.
void peer_aborts_init(const Rank& self) {
  const ncclUniqueId id = shared_id(self, 2);
  ncclComm_t comm = nullptr;
  if (self.rank == 0) GIVES(ncclRemoteError, ncclCommInitRank(&comm, 3, id, 0), "rank 1", "abort");
  if (self.rank == 1) {
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    GIVES(ncclInProgress, ncclCommInitRankConfig(&comm, 3, id, 1, &config));
    OK(ncclCommAbort(comm));
  }
  barrier();
}

// These end a rank, so no case can follow them.
void peer_left(const Rank& self) {
  if (self.rank == 1) std::exit(0);
  GIVES(ncclRemoteError, self.outcome(ncclRecv(self.memory, 1, ncclInt, 1, self.comm, self.stream)),
        "rank 1 has ended");
}

void peer_death(const Rank& self) {
  const Rank end = self.in(new_communicator(self));
  int victim = 1;
  ncclResult_t result = end.outcome(sum(end, 100'000));
  if (self.rank == victim) {
    expect_to_be_killed();
    // A client of MPS that dies with a kernel running can take the others' contexts with it.
    if (device::is_gpu()) raise(SIGKILL);
    std::thread([] {
      nap(10);
      kill(getpid(), SIGKILL);
    }).detach();
  }
  while (result == ncclSuccess) result = end.outcome(sum(end, 100'000));  // or until the alarm
  GIVES(ncclRemoteError, result, "rank 1 has died");
  OK(ncclCommGetAsyncError(end.comm, &result));
  REQUIRE(result == ncclRemoteError);

  ncclComm_t rest = nullptr;
  OK(ncclCommShrink(end.comm, &victim, 1, &rest, nullptr, NCCL_SHRINK_ABORT));
  if (self.rank == 0) OK(ncclCommAbort(end.comm));  // alone: the others first need its next calls
  exercise(self.in(rest));
  if (self.rank != 0) OK(ncclCommAbort(end.comm));
  OK(ncclCommDestroy(rest));
}

// Rank 1 dies at any point of a split, in which it becomes rank 2.
void death_in_split(const Rank& self) {
  const Rank end = self.in(new_communicator(self));
  if (self.rank == 1) {
    expect_to_be_killed();
    std::thread([] {
      usleep(getpid() % 97 * 200);
      kill(getpid(), SIGKILL);
    }).detach();
  }
  ncclResult_t result = ncclSuccess;
  std::vector<ncclComm_t> children;
  while (result == ncclSuccess) {
    result = ncclCommSplit(end.comm, 0, -self.rank, &children.emplace_back(), nullptr);
  }
  REQUIRE(result == ncclRemoteError);
  for (ncclComm_t child : children) OK(ncclCommAbort(child));
  // A child that was complete reports the death too, so the message is asked for again.
  ncclComm_t child = nullptr;
  GIVES(ncclRemoteError, ncclCommSplit(end.comm, 0, -self.rank, &child, nullptr), "rank 1 ");
}

// The parent has failed already when a rank that should stay dies too, without making the call.
template <int Victim>
void death_in_shrink(const Rank& self) {
  const Rank end = self.in(new_communicator(self));
  GIVES(ncclInvalidUsage, end.outcome(sum(end, self.rank == 0 ? 1 : 2)));
  barrier();
  if (self.rank == Victim) {
    expect_to_be_killed();
    nap(50);
    raise(SIGKILL);
  }
  int excluded = 0;
  if (self.rank == excluded) return;
  ncclComm_t rest = nullptr;
  const std::string name = "ncclCommShrink: rank " + std::to_string(Victim) + " ";
  GIVES(ncclRemoteError, ncclCommShrink(end.comm, &excluded, 1, &rest, nullptr, NCCL_SHRINK_ABORT),
        name.c_str());
}

}  // namespace

std::vector<Case> fault_cases() {
  return {{"bad_calls", bad_calls},
          {"bad_communicators", bad_communicators},
          {"bad_settings", bad_settings},
          {"absences", absences},
          {"counts_differ", counts_differ},
          {"calls_differ", calls_differ},
          {"abort_order", abort_order},
          {"peer_aborts", peer_aborts},
          {"peer_left", peer_left},
          {"peer_death", peer_death},
          {"peer_aborts_init", peer_aborts_init},
          {"death_in_split", death_in_split},
          {"first_dies_in_shrink", death_in_shrink<1>},
          {"last_dies_in_shrink", death_in_shrink<3>}};
}

}  // namespace checks
