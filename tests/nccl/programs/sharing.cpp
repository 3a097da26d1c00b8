// What is special to ranks that share a GPU: they use each other's buffers, and wait in streams.
#include <unistd.h>

#include <csignal>
#include <random>

#include "model.h"

namespace checks {
namespace {

using device::Memory;

// More than two tiles of a stage, and more than a call that waits with a thread.
std::size_t long_bytes() { return std::size_t{110'003} * device::multiprocessors(); }

// A rank with other memory, for as long as this lives.
struct WithMemory : Rank {
  WithMemory(const Rank& self, Memory kind)
      : Rank(self),
        owner(device::allocate(kind, device::is_simulated() ? 16 << 20 : kMemoryBytes)) {
    memory = owner.get();
  }

  std::shared_ptr<char> owner;
};

void add_ring(Script& script, const Rank& self, std::size_t bytes, unsigned seed) {
  const int left = (self.rank + self.size - 1) % self.size;
  script.send(self, (self.rank + 1) % self.size, bytes, seed + self.rank);
  script.receive(self, left, bytes, seed + left);
}

void long_calls(const Rank& self, unsigned seed) {
  for (int kind = 0; kind < kKinds; kind++) {
    const bool has_one_part = kind == kAllReduce || kind == kReduce || kind == kBroadcast;
    const std::size_t bytes = long_bytes() / (has_one_part ? 1 : self.size);
    check(self, {Kind(kind), bytes / 4, ncclFloat, ncclSum, (kind + seed) % 2 == 0, seed + kind});
  }
  check(self, {kReduceScatter, long_bytes() / self.size / 2, ncclBfloat16, ncclAvg, false, seed});
  check(self, {kAllReduce, long_bytes() / 8, ncclInt64, ncclAvg, true, seed});
  check(self, {kAllReduce, long_bytes() / 2, ncclHalf, kDeviceFactor, false, seed});

  // On either side of each length at which a message takes another way.
  Script script(self);
  for (const std::size_t bytes : {long_bytes(), 5UL, 65'537UL, long_bytes() / 3, 65'536UL}) {
    add_ring(script, self, bytes, seed);
  }
  if (static_cast<int>(seed) % self.size == self.rank) nap(10);
  script.run_as_group();
  script.add(self, {.count = long_bytes() / 16, .seed = seed});
  script.run_as_group();
}

void memory_kinds(const Rank& self) {
  long_calls(WithMemory(self, Memory::kPieces), 0);
  long_calls(WithMemory(self, Memory::kPrivate), 1);
  for (unsigned turn = 0; turn < 2; turn++) {
    long_calls(WithMemory(self, static_cast<Memory>((self.rank + turn) % 4)), turn + 2);
  }
}

// Each rank in turn is the last, and so does the work, from a graph too.
void late_ranks(const Rank& self) {
  for (const Memory kind : {Memory::kUsual, Memory::kNccl, static_cast<Memory>(self.rank % 4)}) {
    const WithMemory on(self, kind);
    Script sum(on);
    sum.add(on, {.count = long_bytes() / 4, .type = ncclFloat});
    Script ring(on);
    add_ring(ring, on, long_bytes(), 0);
    for (const Script* script : {&sum, &ring}) {
      const auto issue = [&] {
        OK(ncclGroupStart());
        script->issue();
        OK(ncclGroupEnd());
      };
      const std::function<void()> replay = device::capture(on.stream, issue);
      for (int late = 0; late < std::min(self.size, 3); late++) {
        script->fill_buffers();
        barrier();
        if (late == self.rank) nap(20);
        (late + self.rank) % 2 == 0 ? replay() : issue();
        script->verify();
      }
    }
  }
}

// Rank 1 sends only when rank 0 has done other work, which may share a hardware queue with its
// wait.
void work_behind_a_wait(const Rank& self) {
  const WithMemory on(self, Memory::kNccl);
  std::vector<cudaStream_t> streams(9);
  for (cudaStream_t& stream : streams) stream = device::new_stream();
  Rank other = self.in(new_communicator(self));
  for (const std::size_t bytes : {long_bytes(), std::size_t{100'000}}) {
    Script script(on);
    if (self.rank == 0) script.receive(on, 1, bytes, 0);
    if (self.rank == 1) script.send(on, 0, bytes, 0);
    script.fill_buffers();
    if (self.rank == 0) script.issue();
    for (cudaStream_t stream : streams) {
      other.stream = stream;
      check(other, {.count = 3});
    }
    if (self.rank == 1) script.issue();
    script.verify();
  }
  OK(ncclCommDestroy(other.comm));
}

// The ranks that are early would have a block waiting on every multiprocessor.
void many_communicators(const Rank& self) {
  std::vector<Rank> ends(device::multiprocessors() / (self.size - 1) + 4);
  Script script(self);
  unsigned seed = 0;
  for (Rank& end : ends) {
    end = self.in(new_communicator(self));
    end.stream = device::new_stream();
    script.add(end, {.count = 2000, .seed = seed++});
  }
  script.fill_buffers();
  barrier();
  if (self.rank == 0) nap(200);
  script.issue();
  script.verify();
  for (const Rank& end : ends) OK(ncclCommDestroy(end.comm));
}

// A message of this length is taken before its receive is called, as NCCL does.
void sends_before_receives(const Rank& self) {
  Script script(self);
  add_ring(script, self, device::is_simulated() ? 120'000 : 1'000'000, 0);
  script.run();
}

// Messages that are too long for one block, but whose senders need not wait.
std::size_t medium_bytes() { return device::is_simulated() ? 40'001 : 400'001; }

// Such a sender waits if it has to anyway. The late rank then copies both ways.
void medium_exchanges(const Rank& self) {
  for (const Memory kind : {Memory::kNccl, static_cast<Memory>(self.rank % 4)}) {
    const WithMemory on(self, kind);
    for (int late = -1; late < self.size; late++) {
      Script script(on);
      for (const std::size_t bytes : {medium_bytes(), 7UL, medium_bytes() + 1}) {
        for (int peer = 0; peer < self.size; peer++) {
          script.send(on, peer, bytes, self.rank * self.size + peer);
          script.receive(on, peer, bytes, peer * self.size + self.rank);
        }
      }
      if (late == self.rank) nap(10);
      script.run_as_group();
    }
  }
}

// Rank 0 sends and receives in one group. Rank 1 receives only after a call that needs rank 0.
void exchange_ends_without_its_receiver(const Rank& self) {
  const WithMemory on(self, Memory::kNccl);
  for (int sends = 1; sends <= 2; sends++) {
    Script script(on);
    if (self.rank == 0) script.receive(on, 1, medium_bytes(), 9);
    if (self.rank == 1) script.send(on, 0, medium_bytes(), 9);
    for (int i = 0; self.rank == 0 && i < sends; i++) script.send(on, 1, medium_bytes(), i);
    script.run_as_group();
    Script later(on);
    later.add(on, {.count = 3});
    for (int i = 0; self.rank == 1 && i < sends; i++) later.receive(on, 0, medium_bytes(), i);
    later.run();
  }
}

// Rank 0's group goes on to its second send while it still waits for its receive.
void group_meets_single_calls(const Rank& self) {
  const WithMemory on(self, Memory::kNccl);
  for (const std::size_t bytes : {medium_bytes(), long_bytes()}) {
    for (int late = 0; late < 2 && self.rank < 2; late++) {
      Script script(on);
      const int peer = 1 - self.rank;
      for (int i = 0; i < 3; i++) {
        const std::size_t length = i == 0 ? bytes : long_bytes();
        (i < 2) == (self.rank == 0) ? script.send(on, peer, length, i)
                                    : script.receive(on, peer, length, i);
      }
      if (late == self.rank) nap(5);
      self.rank == 0 ? script.run_as_group() : script.run();
    }
  }
}

// The sum of every rank's byte, with a look at both ends.
ncclResult_t sum_bytes(const Rank& self, char* buffer, std::size_t bytes, int round) {
  device::fill(buffer, round + self.rank, bytes, self.stream);
  const ncclResult_t result = self.outcome(
      ncclAllReduce(buffer, buffer, bytes, ncclUint8, ncclSum, self.comm, self.stream));
  Rank view = self;
  view.memory = buffer;
  const int sum = self.size * round + self.size * (self.size - 1) / 2;
  if (result == ncclSuccess) REQUIRE(view.holds(0, 999, sum) && view.holds(bytes - 999, 999, sum));
  return result;
}

void other_memory_at_one_address(const Rank& self) {
  constexpr std::size_t kBytes = 3 * device::kPieceBytes;
  const std::shared_ptr<char> buffer = device::allocate(Memory::kPieces, kBytes);
  const auto sum = [&] {
    OK(ncclAllReduce(buffer.get(), buffer.get(), kBytes, ncclUint8, ncclSum, self.comm,
                     self.stream));
  };
  const std::function<void()> replay = device::capture(self.stream, sum);
  Rank view = self;
  view.memory = buffer.get();
  for (int round = 0; round < 6; round++) {
    OK(sum_bytes(self, buffer.get(), kBytes, round));
    if (round % self.size == self.rank)
      device::replace_piece(buffer.get() + round % 3 * device::kPieceBytes);
    if (round % 2 == 0) continue;
    device::fill(buffer.get(), 1, kBytes, self.stream);
    replay();
    REQUIRE(view.holds(0, kBytes, self.size));
  }
}

// Allocates, reduces and frees until a call fails. Freed memory must not stay with a peer.
template <bool RankDies>
void reallocations(const Rank& self) {
  const int rounds = device::is_simulated() ? 12 : RankDies ? 100 : 1000;
  const std::size_t most = device::is_simulated() ? 3 << 20 : 1 << 30;
  const Rank end = self.in(new_communicator(self));
  barrier();
  const std::size_t before = device::used_bytes();
  barrier();
  std::mt19937 random(1);
  ncclResult_t result = ncclSuccess;
  for (int round = 0; result == ncclSuccess && round < rounds; round++) {
    // The driver maps an allocation of any other size far more slowly.
    const std::size_t unit = device::is_simulated() || round % 20 == 1 ? 1 : 2 << 20;
    const std::size_t bytes = most - random() % (most / 2) / unit * unit;
    const bool is_usual = !device::is_simulated() && round % 8 != 0;
    const auto buffer = device::allocate(is_usual ? Memory::kUsual : Memory::kNccl, bytes);
    if (RankDies && round == rounds / 2) {
      // Its peers then find its call posted, and its buffer mapped.
      OK(sum_bytes(end, buffer.get(), bytes, round));
      if (self.rank == 1) {
        expect_to_be_killed();
        device::fill(buffer.get(), round + self.rank, bytes, end.stream);
        OK(ncclAllReduce(buffer.get(), buffer.get(), bytes, ncclUint8, ncclSum, end.comm,
                         end.stream));
      }
      nap(30);
      if (self.rank == 1) raise(SIGKILL);
    }
    result = sum_bytes(end, buffer.get(), bytes, round);
    REQUIRE(device::used_bytes() < before + (2 * most + (64 << 20)) * self.size);
  }
  if (RankDies) {
    GIVES(ncclRemoteError, result, "rank 1 has died");
    OK(ncclCommAbort(end.comm));
  }
  REQUIRE(eventually([&] { return device::used_bytes() < before + most / 4; }));
  if (RankDies) return;
  barrier();
  OK(ncclCommDestroy(end.comm));
}

// Rank 0 gives up a call before the others make theirs, and then has other uses for its buffer.
void aborted_buffers_are_left_alone(const Rank& self) {
  const WithMemory on(self, Memory::kNccl);
  for (const bool is_message : {false, true}) {
    const Rank end = on.in(new_communicator(self));
    const auto call = [&] {
      if (!is_message) {
        return ncclAllReduce(end.memory, end.memory, long_bytes(), ncclUint8, ncclSum, end.comm,
                             end.stream);
      }
      if (self.rank > 1) return ncclSuccess;
      return self.rank == 0
                 ? ncclRecv(end.memory, long_bytes(), ncclUint8, 1, end.comm, end.stream)
                 : ncclSend(end.memory, long_bytes(), ncclUint8, 0, end.comm, end.stream);
    };
    device::fill(end.memory, 1, long_bytes(), end.stream);
    OK(end.outcome(call()));
    if (self.rank == 0) {
      OK(call());
      nap(20);
      OK(ncclCommAbort(end.comm));
      REQUIRE(end.holds(0, long_bytes(), 0xff));
      device::fill(end.memory, 7, long_bytes(), end.stream);
      device::synchronize(end.stream);
    }
    barrier();
    if (self.rank == 1) GIVES(ncclRemoteError, end.outcome(call()), "rank 0 has ended");
    if (self.rank > 1) end.outcome(call());
    barrier();
    self.rank == 0 ? REQUIRE(end.holds(0, long_bytes(), 7)) : OK(ncclCommAbort(end.comm));
  }
}

// A short, a medium and a long message each go their own way, and must still meet any other.
void message_sizes_differ(const Rank& self) {
  const WithMemory on(self, Memory::kNccl);
  const std::size_t longest = long_bytes();
  for (const auto& [sent, expected] : {std::pair(longest, longest - 1),
                                       {longest, 9},
                                       {9, longest},
                                       {100'000, longest},
                                       {longest, 100'000},
                                       {9, 100'000},
                                       {100'000, 9},
                                       {100'000, 100'001}}) {
    const Rank end = on.in(new_communicator(self));
    if (self.rank == 0) OK(ncclSend(end.memory, sent, ncclUint8, 1, end.comm, end.stream));
    if (self.rank == 1) {
      const std::string text =
          "sent " + std::to_string(sent) + " bytes to a receive of " + std::to_string(expected);
      GIVES(ncclInvalidUsage,
            end.outcome(ncclRecv(end.memory, expected, ncclUint8, 0, end.comm, end.stream)),
            text.c_str());
      REQUIRE(end.holds(0, expected, 0xff));
    }
    barrier();
    OK(ncclCommAbort(end.comm));
  }

  // Neither of these sends finds a receive at its rendezvous.
  const Rank end = on.in(new_communicator(self));
  if (self.rank < 2) {
    OK(ncclGroupStart());
    OK(ncclSend(end.memory, 100'000, ncclUint8, 1 - self.rank, end.comm, end.stream));
    OK(ncclRecv(end.memory + 100'000, 9, ncclUint8, 1 - self.rank, end.comm, end.stream));
    GIVES(ncclInvalidUsage, end.outcome(ncclGroupEnd()), "sent 100000 bytes to a receive of 9");
  }
  barrier();
  OK(ncclCommAbort(end.comm));
}

}  // namespace

std::vector<Case> sharing_cases() {
  return {{"memory_kinds", memory_kinds},
          {"late_ranks", late_ranks},
          {"work_behind_a_wait", work_behind_a_wait},
          {"many_communicators", many_communicators},
          {"sends_before_receives", sends_before_receives},
          {"medium_exchanges", medium_exchanges},
          {"group_meets_single_calls", group_meets_single_calls},
          {"exchange_ends_without_its_receiver", exchange_ends_without_its_receiver},
          {"other_memory_at_one_address", other_memory_at_one_address},
          {"reallocations", reallocations<false>},
          {"death_in_reallocations", reallocations<true>},
          {"aborted_buffers_are_left_alone", aborted_buffers_are_left_alone},
          {"message_sizes_differ", message_sizes_differ}};
}

}  // namespace checks
