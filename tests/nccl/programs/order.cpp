// Rules of order that the random programs leave out, since NVIDIA's library may not keep them.
#include <algorithm>

#include "model.h"

namespace checks {
namespace {

constexpr std::size_t kPart = 1 << 20;  // the calls below use parts of a rank's memory

ncclResult_t sum(const Rank& on, int from, int to, std::size_t bytes) {
  return ncclAllReduce(on.memory + from * kPart, on.memory + to * kPart, bytes, ncclUint8, ncclSum,
                       on.comm, on.stream);
}

// Rank 0 has it all in one group. Its peers take all their messages before they answer any.
void long_group(const Rank& self) {
  for (const unsigned count : {9, 200, 400}) {
    const auto bytes_of = [](unsigned i) { return i % 50 == 7 ? 70'001 : i % 5 * 11; };
    Script script(self);
    for (int peer = 1; self.rank == 0 && peer < self.size; peer++) {
      for (unsigned i = 0; i < count; i++) script.receive(self, peer, bytes_of(i), peer + i);
      for (unsigned i = 0; i < count; i++) script.send(self, peer, bytes_of(i), i);
    }
    for (unsigned i = 0; self.rank != 0 && i < count; i++) script.receive(self, 0, bytes_of(i), i);
    for (unsigned i = 0; self.rank != 0 && i < count; i++) {
      script.send(self, 0, bytes_of(i), self.rank + i);
    }
    self.rank == 0 ? script.run_as_group() : script.run();
  }
}

// Rank 0's group has a collective and a message, which rank 1 takes before or after its collective.
void mixed_group(const Rank& self) {
  for (const std::size_t bytes : {4, 5'000'000}) {
    for (const bool is_message_first : {true, false}) {
      Script script(self);
      if (self.rank == 0) script.send(self, 1, bytes, 1);
      if (self.rank == 1 && is_message_first) script.receive(self, 0, bytes, 1);
      script.add(self, {.count = 33});
      if (self.rank == 1 && !is_message_first) script.receive(self, 0, bytes, 1);
      self.rank == 0 ? script.run_as_group() : script.run();
    }
  }
}

// Each rank sends on one communicator and receives on the other: on one stream, and then on two
// that take turns.
void crossed_communicators(const Rank& self) {
  Rank ends[] = {self, self.in(new_communicator(self))};
  for (const bool is_one_stream : {false, true}) {
    ends[0].stream = is_one_stream ? self.stream : nullptr;
    ends[1].stream = is_one_stream ? self.stream : device::per_thread_stream();
    Script script(self);
    if (self.rank < 2) {
      script.send(ends[self.rank], 1 - self.rank, 9'000'001, self.rank);
      script.receive(ends[1 - self.rank], 1 - self.rank, 9'000'001, 1 - self.rank);
    }
    script.run_as_group();
  }

  // Only rank 0 groups these, so they must run in the order of their calls.
  Script turns(self);
  for (const int which : {0, 0, 1, 0, 1, 1}) turns.add(ends[which], {.count = 100});
  self.rank == 0 ? turns.run_as_group() : turns.run();
  OK(ncclCommDestroy(ends[1].comm));
}

// A message may pass on what a collective of its group has made.
void dependent_message(const Rank& self) {
  device::fill(self.memory, 1, kPart, self.stream);
  device::fill(self.memory + kPart, 0, 2 * kPart, self.stream);
  if (self.rank == 0) nap(20);
  OK(ncclGroupStart());
  OK(sum(self, 0, 1, kPart));
  OK(ncclSend(self.memory + kPart, kPart, ncclUint8, self.rank, self.comm, self.stream));
  OK(ncclRecv(self.memory + 2 * kPart, kPart, ncclUint8, self.rank, self.comm, self.stream));
  OK(ncclGroupEnd());
  REQUIRE(self.holds(2 * kPart, kPart, self.size));
}

// Each call's source is written, and its result read, on the other communicator's stream.
void joined_streams(const Rank& self) {
  Rank other = self.in(new_communicator(self));
  other.stream = device::new_stream();
  device::fill(self.memory, 0, 4 * kPart, self.stream);
  device::synchronize(self.stream);
  for (const Rank& slow : {self, other}) {
    const int value = slow.comm == self.comm ? 3 : 5;
    device::delay(slow.stream, 30);
    device::fill(self.memory, value, 2 * kPart, slow.stream);
    OK(ncclGroupStart());
    OK(sum(self, 0, 2, 999));
    OK(sum(other, 1, 3, 999));
    OK(ncclGroupEnd());
    const Rank& quick = slow.comm == self.comm ? other : self;
    REQUIRE(quick.holds(2 * kPart, 999, value * self.size));
    REQUIRE(quick.holds(3 * kPart, 999, value * self.size));
  }

  // The last two calls name one stream, though that is not the first of their communicators'.
  Rank own_on_other_stream = self;
  own_on_other_stream.stream = other.stream;
  device::fill(self.memory, 1, kPart, self.stream);
  OK(ncclGroupStart());
  OK(sum(self, 0, 1, kPart));
  OK(sum(own_on_other_stream, 0, 2, 999));
  OK(sum(other, 2, 3, 999));
  OK(ncclGroupEnd());
  REQUIRE(self.holds(3 * kPart, 999, self.size * self.size));
  OK(ncclCommDestroy(other.comm));
}

// The null stream's earlier work writes a buffer from malloc.
void pageable_memory(const Rank& self) {
  if (!device::reaches_host_memory()) return;
  for (cudaStream_t stream : {cudaStream_t(), self.stream}) {
    std::string buffer(999, '\0');
    device::fill(self.memory, 2, buffer.size(), stream);
    device::delay(stream, 30);
    OK(ncclAllReduce(self.memory, buffer.data(), 999, ncclUint8, ncclSum, self.comm, stream));
    OK(ncclAllReduce(buffer.data(), buffer.data(), 999, ncclUint8, ncclSum, self.comm, stream));
    device::synchronize(stream);
    REQUIRE(std::ranges::count(buffer, 2 * self.size * self.size) == 999);
  }
}

void configured_calls(const Rank& self) {
  ncclCollConfig_t config = NCCL_COLLCONFIG_INITIALIZER;
  config.launchCompletionEvent = device::new_event();
  config.maxCTAs = 2;
  const char* const ones = self.memory;
  char* const to = self.memory + kPart;
  device::fill(self.memory, 1, kPart, self.stream);
  const auto gives_all = [&](ncclResult_t result, int bytes, int value) {
    OK(result);
    device::wait_for(config.launchCompletionEvent);
    REQUIRE(self.holds(kPart, bytes, value) && self.holds(kPart + bytes, 1, 0));
    device::fill(to, 0, kPart, self.stream);
  };
  device::fill(to, 0, kPart, self.stream);

  const int rank = self.rank;
  const int size = self.size;
  ncclComm_t comm = self.comm;
  cudaStream_t stream = self.stream;
  constexpr ncclDataType_t kByte = ncclUint8;
  gives_all(ncclAllReduceConfig(ones, to, 7, kByte, ncclSum, comm, stream, &config), 7, size);
  gives_all(ncclReduceScatterConfig(ones, to, 7, kByte, ncclSum, comm, stream, &config), 7, size);
  gives_all(ncclAllGatherConfig(ones, to, 7, kByte, comm, stream, &config), 7 * size, 1);
  gives_all(ncclAlltoAllConfig(ones, to, 7, kByte, comm, stream, &config), 7 * size, 1);
  gives_all(ncclBroadcastConfig(ones, to, 7, kByte, 1, comm, stream, &config), 7, 1);
  gives_all(ncclScatterConfig(ones, to, 7, kByte, 1, comm, stream, nullptr), 7, 1);
  gives_all(ncclReduceConfig(ones, to, 7, kByte, ncclSum, 1, comm, stream, &config),
            rank == 1 ? 7 : 0, size);
  gives_all(ncclGatherConfig(ones, to, 7, kByte, 1, comm, stream, &config),
            rank == 1 ? 7 * size : 0, 1);

  config.magic = 0;
  GIVES(ncclInvalidArgument, ncclAllGatherConfig(ones, to, 7, kByte, comm, stream, &config),
        "NCCL_COLLCONFIG_INITIALIZER");
}

}  // namespace

std::vector<Case> order_cases() {
  return {{"long_group", long_group},
          {"mixed_group", mixed_group},
          {"crossed_communicators", crossed_communicators},
          {"dependent_message", dependent_message},
          {"joined_streams", joined_streams},
          {"pageable_memory", pageable_memory},
          {"configured_calls", configured_calls}};
}

}  // namespace checks
