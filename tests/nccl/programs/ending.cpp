// What ends a communicator, or a call on a stream: what it waits for, frees and leaves behind.
// These need two ranks and a GPU.
#include <filesystem>
#include <utility>

#include "model.h"

namespace checks {
namespace {

constexpr int kFailed = 0xff;

ncclResult_t sum(const Rank& on, std::size_t offset, std::size_t bytes) {
  return ncclAllReduce(on.memory + offset, on.memory + offset, bytes, ncclUint8, ncclSum, on.comm,
                       on.stream);
}

ncclResult_t state_of(ncclComm_t comm) {
  ncclResult_t state = ncclSuccess;
  OK(ncclCommGetAsyncError(comm, &state));
  return state;
}

// Runs `body` while rank 0 has a receive posted, whose send comes only afterwards.
void beside_a_receive(const Rank& self, const std::function<void()>& body) {
  Rank pair = self;
  pair.stream = device::new_stream();
  if (self.rank == 0) OK(ncclRecv(self.memory, 1, ncclUint8, 1, pair.comm, pair.stream));
  body();
  barrier();
  if (self.rank == 1) OK(ncclSend(self.memory, 1, ncclUint8, 0, pair.comm, pair.stream));
  OK(pair.outcome(ncclSuccess));
}

void ends_wait_for_own_work(const Rank& self) {
  beside_a_receive(self, [&] {
    for (const auto end : {ncclCommDestroy, ncclCommAbort}) {
      const Rank other = self.in(new_communicator(self));
      void* memory = nullptr;
      ncclWindow_t window = nullptr;
      OK(ncclMemAlloc(&memory, 4096));
      OK(ncclCommWindowRegister(other.comm, memory, 4096, &window, NCCL_WIN_COLL_SYMMETRIC));
      OK(sum(other, 64, 1));
      OK(ncclCommWindowDeregister(other.comm, window));
      OK(ncclMemFree(memory));
      OK(ncclCommFinalize(other.comm));
      OK(end(other.comm));
    }
  });
}

// In plain calls and in a graph.
void destroy_completes_calls(const Rank& self) {
  for (const bool is_captured : {false, true}) {
    const Rank other = self.in(new_communicator(self));
    std::function<void()> call = [&] { OK(sum(other, 0, 99'999)); };
    if (is_captured) call = device::capture(self.stream, call);
    device::fill(self.memory, 1, 99'999, self.stream);
    device::delay(self.stream, 30 * self.rank);
    call();
    OK(ncclCommDestroy(other.comm));
    REQUIRE(self.holds(0, 99'999, self.size));
  }
}

void finalize_does_not_block(const Rank& self) {
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 0;
  ncclComm_t comm = nullptr;
  GIVES(ncclInProgress,
        ncclCommInitRankConfig(&comm, self.size, shared_id(self), self.rank, &config));
  REQUIRE(eventually([&] { return state_of(comm) == ncclSuccess; }));
  if (self.rank != 0) barrier();
  OK(sum(self.in(comm), 0, 1));
  if (self.rank == 0) {
    GIVES(ncclInProgress, ncclCommFinalize(comm));
    REQUIRE(state_of(comm) == ncclInProgress);
    barrier();
    REQUIRE(eventually([&] { return state_of(comm) == ncclSuccess; }));
  }
  OK(ncclCommDestroy(comm));
}

void captures_survive(const Rank& self) {
  void* memory = nullptr;
  OK(ncclMemAlloc(&memory, 4096));
  ncclComm_t other = new_communicator(self);
  device::fill(self.memory, 1, 9, self.stream);
  device::capture(self.stream, [&] {
    OK(sum(self, 0, 9));
    OK(ncclMemFree(memory));
    OK(ncclCommDestroy(other));
    OK(ncclCommAbort(new_communicator(self)));
  })();
  REQUIRE(self.holds(0, 9, self.size));
}

// Even with its kernel queued behind another communicator's, which it must not wait for.
void abort_frees_everything(const Rank& self) {
  const auto descriptors = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  OK(ncclCommAbort(new_communicator(self)));  // some things are made once
  nap(50);
  const auto before = descriptors();
  const Rank other = self.in(new_communicator(self));
  REQUIRE(descriptors() > before);
  if (self.rank == 0) OK(ncclRecv(self.memory, 1, ncclUint8, 1, self.comm, self.stream));
  if (self.rank == 0) OK(sum(other, 64, 1));
  OK(ncclCommAbort(other.comm));
  barrier();
  if (self.rank == 1) OK(ncclSend(self.memory, 1, ncclUint8, 0, self.comm, self.stream));
  REQUIRE(eventually([&] { return descriptors() <= before; }));
  OK(self.outcome(ncclSuccess));
}

// Once these return, the program may use the buffers of the calls that they ended.
void ended_calls_write_no_more(const Rank& self) {
  for (const bool shrinks : {false, true}) {
    Rank other = self.in(new_communicator(self));
    other.stream = device::new_stream();
    ncclComm_t rest = nullptr;
    int absent = 1;
    if (self.rank == 0) {
      device::delay(other.stream, 500);
      OK(sum(other, 0, 99));
      OK(shrinks ? ncclCommShrink(other.comm, &absent, 1, &rest, nullptr, NCCL_SHRINK_ABORT)
                 : ncclCommAbort(std::exchange(other.comm, nullptr)));
      device::fill(self.memory, 7, 99, self.stream);
      device::synchronize(other.stream);
      REQUIRE(self.holds(0, 99, 7));
    }
    barrier();
    OK(ncclCommDestroy(rest));
    OK(ncclCommAbort(other.comm));
  }
}

// `call` must fail, and fill `bytes` from offset 1 and no others.
void expect_fill(const Rank& self, std::size_t bytes,
                 const std::function<void(const Rank&)>& call) {
  const Rank end = self.in(new_communicator(self));
  device::fill(self.memory, 1, 2 * bytes + 2, self.stream);
  barrier();
  call(end);
  REQUIRE(end.holds(1, bytes, kFailed));
  REQUIRE(end.holds(0, 1, 1) && end.holds(1 + bytes, bytes + 1, 1));
  barrier();
  OK(ncclCommAbort(end.comm));
}

void failures_fill_results(const Rank& self) {
  for (const std::size_t size : {1'001, 2'000'001}) {
    const std::size_t bytes = size - self.rank;
    expect_fill(self, bytes, [&](const Rank& on) { OK(sum(on, 1, bytes)); });

    // The call after one that fails.
    expect_fill(self, size, [&](const Rank& on) {
      OK(ncclGroupStart());
      OK(sum(on, 8 << 20, bytes));
      OK(sum(on, 1, size));
      OK(ncclGroupEnd());
    });

    // A receive of the wrong size, alone and at the end of a long group.
    for (const int others : {0, 200}) {
      expect_fill(self, self.rank == 0 ? bytes : 0, [&](const Rank& on) {
        const auto transfer = [&](char* buffer, std::size_t count) {
          return on.rank == 0 ? ncclRecv(buffer, count, ncclUint8, 1, on.comm, on.stream)
                              : ncclSend(buffer, count, ncclUint8, 0, on.comm, on.stream);
        };
        OK(ncclGroupStart());
        for (int i = 0; i < others; i++) OK(transfer(on.memory + (8 << 20) + i, 1));
        OK(transfer(on.memory + 1, bytes));
        OK(ncclGroupEnd());
      });
    }

    // A peer that never comes.
    expect_fill(self, self.rank == 0 ? size : 0, [&](const Rank& on) {
      if (on.rank == 0) OK(sum(on, 1, size));
      if (on.rank == 0) OK(ncclCommRevoke(on.comm, 0));
    });
  }
}

}  // namespace

std::vector<Case> ending_cases() {
  return {{"ends_wait_for_own_work", ends_wait_for_own_work},
          {"destroy_completes_calls", destroy_completes_calls},
          {"finalize_does_not_block", finalize_does_not_block},
          {"captures_survive", captures_survive},
          {"abort_frees_everything", abort_frees_everything},
          {"ended_calls_write_no_more", ended_calls_write_no_more},
          {"failures_fill_results", failures_fill_results}};
}

}  // namespace checks
