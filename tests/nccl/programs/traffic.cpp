// Collectives and messages that must deliver the right data.
#include <algorithm>
#include <cstring>
#include <random>

#include "model.h"

namespace checks {
namespace {

// Beyond one round of all the stages or pipes, of which a GPU has many.
std::size_t long_bytes() { return device::is_gpu() ? 9'000'001 : 200'003; }

void shapes(const Rank& self) {
  unsigned seed = 0;
  for (int kind = 0; kind < kKinds; kind++) {
    const bool has_one_part = kind == kAllReduce || kind == kReduce || kind == kBroadcast;
    const std::size_t longest = long_bytes() / 4 / (has_one_part ? 1 : self.size);
    for (const std::size_t count : {0UL, 1UL, 7UL, 129UL, 4099UL, 16'384UL, longest}) {
      for (const bool in_place : {false, true}) {
        check(self, {Kind(kind), count, ncclInt32, ncclSum, in_place, seed++});
      }
      seed++;
    }
    for (const std::size_t count : {3, 1021, 33'333}) {
      check(self, {Kind(kind), count, ncclUint8, ncclMax, count == 1021, 2 * seed++ + 1});
    }
  }
}

// A GPU's warp copies the ragged ends of a run beside its body, so their lengths and the two sides'
// alignments all matter.
void ragged_ends(const Rank& self) {
  for (unsigned extra = 0; extra < 70; extra++) {
    Script script(self);
    for (const std::size_t round : {32 << 10, 252 << 10}) {
      script.add(self, {kAlltoAll, round + extra, ncclUint8, ncclSum, false, 2 * extra + 1});
    }
    script.run();
  }
}

void arithmetic(const Rank& self) {
  unsigned seed = 0;
  for (int type = 0; type < ncclNumTypes; type++) {
    Script script(self);
    for (int op = 0; op <= kDeviceFactor; op++) {
      const auto add = [&](int kind, std::size_t bytes) {
        script.add(self, {Kind(kind), bytes / width_of(ncclDataType_t(type)) + 1,
                          ncclDataType_t(type), ncclRedOp_t(op), seed % 3 == 0, seed});
        seed++;
      };
      add(kAllReduce, 40);
      add(kAllReduce, 70'000);
      add((type + op) % 2 == 0 ? kReduce : kReduceScatter, type % 3 == 0 ? 100 : 12'000);
    }
    script.add(self, {Kind(kAllGather + type % 5), 77, ncclDataType_t(type), ncclSum, false, seed});
    script.run();
  }
}

// Every rank draws the same calls. They follow each other closely, with one rank late.
void mixes(const Rank& self) {
  std::mt19937 random(self.size);
  const auto draw = [&](std::size_t bound) { return static_cast<unsigned>(random() % bound); };
  for (int round = 0; round < 12; round++) {
    Script script(self);
    const bool is_grouped = round % 3 == 0;
    for (int i = 0; i < 10; i++) {
      const auto kind = Kind(draw(kKinds));
      script.add(self, {kind, draw(1U << draw(15)), ncclDataType_t(draw(ncclNumTypes)),
                        ncclRedOp_t(kind <= kReduce ? draw(kDeviceFactor + 1) : 0), draw(2) == 0,
                        draw(1000)});
      const int sender = static_cast<int>(draw(self.size));
      const int receiver = static_cast<int>(draw(self.size));
      const unsigned bytes = draw(1U << draw(19));
      if (sender == receiver && !is_grouped) continue;
      if (self.rank == sender) script.send(self, receiver, bytes, i);
      if (self.rank == receiver) script.receive(self, sender, bytes, i);
    }
    script.fill_buffers();
    if (round % self.size == self.rank) nap(3);
    if (is_grouped) OK(ncclGroupStart());
    script.issue();
    if (is_grouped) OK(ncclGroupEnd());
    script.verify();
  }
}

// All sends come before all receives, so a rank that finished them in order would never end.
void add_exchange(Script& script, const Rank& on, const std::vector<std::size_t>& sizes) {
  for (const bool sends : {true, false}) {
    for (int peer = 0; peer < on.size; peer++) {
      unsigned seed = 1000 * (sends ? 8 * on.rank + peer : 8 * peer + on.rank);
      for (const std::size_t bytes : sizes) {
        sends ? script.send(on, peer, bytes, seed++) : script.receive(on, peer, bytes, seed++);
      }
    }
  }
}

void messages(const Rank& self) {
  for (const std::vector<std::size_t>& sizes : std::vector<std::vector<std::size_t>>{
           {1}, {0}, {8193}, {long_bytes() / self.size}, {70'001, 0, 5, 8193, 0, 32'768, 1}}) {
    Script script(self);
    add_exchange(script, self, sizes);
    if (self.rank == 0) nap(2);
    script.run_as_group();
  }
  Script(self).run_as_group();
}

// On a GPU a group of brief messages has a kernel of its own, and the driver copies a very long one
// from a rank to itself. Here each rank in turn has more to do than its peers.
void uneven_groups(const Rank& self) {
  const int right = (self.rank + 1) % self.size;
  const int left = (self.rank + self.size - 1) % self.size;
  int turn = 0;
  for (const std::size_t own_bytes : {1'000'003, 9'000'001}) {
    for (const std::size_t bytes : {0, 13, 20'001}) {
      Script script(self);
      const bool has_more = turn++ % self.size == self.rank;
      if (has_more) {
        script.receive(self, self.rank, own_bytes, turn);
        script.send(self, self.rank, own_bytes, turn);
        nap(2);
      }
      script.send(self, right, bytes, 100 + self.rank);
      script.receive(self, left, bytes, 100 + left);
      script.run_as_group();
    }
  }
}

// A launch takes 112 messages. Those on either side of its end are too long for a pipe to hold.
void many_messages(const Rank& self) {
  std::vector<std::size_t> sizes(200 / self.size, 9);
  sizes[56 / self.size] = device::is_gpu() ? 6'000'000 : 100'000;
  Script script(self);
  add_exchange(script, self, sizes);
  script.run_as_group();
}

void two_streams(const Rank& self) {
  Rank other = self;
  other.stream = device::new_stream();
  Script script(self);
  for (unsigned i = 0; i < 6; i++) {
    script.add(i % 2 == 0 ? self : other, {.count = i < 2 ? 300'000 : 5 + i, .seed = i});
  }
  script.run();

  const int left = (self.rank + self.size - 1) % self.size;
  script.send(self, (self.rank + 1) % self.size, 300'000, self.rank);
  script.receive(other, left, 300'000, left);
  script.run_as_group();
}

// Rank 0 waits for the others between the two ends, which it could not if the inner one launched.
void nested_groups(const Rank& self) {
  Script script(self);
  script.add(self, {.count = 100});
  add_exchange(script, self, {100'000});
  script.fill_buffers();
  OK(ncclGroupStart());
  OK(ncclGroupStart());
  if (self.rank != 0) barrier();
  script.issue();
  OK(ncclGroupEnd());
  if (self.rank == 0) {
    device::synchronize(self.stream);
    barrier();
  }
  OK(ncclGroupEnd());
  script.verify();
}

void two_communicators(const Rank& self) {
  Rank other = self.in(new_communicator(self));
  other.stream = device::new_stream();
  Script script(self);
  for (unsigned i = 0; i < 4; i++) {
    script.add(i % 2 == 0 ? self : other, {.count = i < 2 ? 9U : 50'000, .seed = i});
  }
  script.run();
  add_exchange(script, other, {70'000});
  script.run_as_group();
  barrier();
  OK(ncclCommDestroy(other.comm));
  barrier();
  exercise(self);
}

// Long enough for several of a proxy's channels, with one rank late.
void long_calls(const Rank& self) {
  for (unsigned kind = 0; kind < kKinds; kind++) {
    if (static_cast<int>(kind) % self.size == self.rank) nap(5);
    check(self, {Kind(kind), 200'003, ncclFloat, ncclSum, kind % 2 == 0, kind});
  }
  check(self, {.count = 3'400'001, .type = ncclHalf, .op = kDeviceFactor});
}

void graphs(const Rank& self) {
  Script script(self);
  for (unsigned kind = 0; kind < kKinds; kind++) {
    script.add(self, {.kind = Kind(kind), .count = 5, .seed = kind});
    script.add(self, {.kind = Kind(kind), .count = 40'001, .in_place = true, .seed = kind});
  }
  script.add(self, {.count = 999, .type = ncclHalf, .op = kDeviceFactor});
  add_exchange(script, self, {3, 100'000});
  const std::function<void()> replay = device::capture(self.stream, [&] {
    OK(ncclGroupStart());
    script.issue();
    OK(ncclGroupEnd());
  });
  for (int round = 0; round < 3; round++) {
    script.fill_buffers();
    if (round == self.rank) nap(2);
    replay();
    script.verify();
    check(self, {.count = round == 0 ? 1U : 30'000});  // moves the epochs on between replays
  }
}

// A sum in place, whose result rank 0 then sends over rank 1's wiped copy.
void huge_count(const Rank& self) {
  REQUIRE(self.size == 2);
  constexpr std::size_t kCount = (std::size_t{1} << 31) + 4099;
  constexpr std::size_t kChunk = std::size_t{251} << 16;
  const auto chunk_of = [](unsigned factor) {
    std::string chunk(kChunk, 0);
    for (std::size_t i = 0; i < kChunk; i++) chunk[i] = static_cast<char>(i % 251 * factor);
    return chunk;
  };
  char* const buffer = device::allocate((kCount / 256 + 1) * 256);
  const auto fill = [&](const std::string& chunk) {
    for (std::size_t at = 0; at < kCount; at += kChunk) {
      device::copy(buffer + at, chunk.data(), std::min(kChunk, kCount - at), self.stream);
    }
  };
  fill(chunk_of(self.rank + 1));
  OK(ncclAllReduce(buffer, buffer, kCount, ncclUint8, ncclSum, self.comm, self.stream));
  if (self.rank == 0) {
    OK(ncclSend(buffer, kCount, ncclUint8, 1, self.comm, self.stream));
  } else {
    fill(chunk_of(0));
    OK(ncclRecv(buffer, kCount, ncclUint8, 0, self.comm, self.stream));
  }
  const std::string wanted = chunk_of(3);
  std::string found(kChunk, 0);
  for (std::size_t at = 0; at < kCount; at += kChunk) {
    const std::size_t bytes = std::min(kChunk, kCount - at);
    device::copy(found.data(), buffer + at, bytes, self.stream);
    REQUIRE(std::memcmp(found.data(), wanted.data(), bytes) == 0);
  }
  device::release(buffer);
}

// A run of one rank, whose thread then drives three.
void one_thread(const Rank& self) {
  constexpr int kRanks = 3;
  std::vector<ncclComm_t> comms(kRanks);
  const std::vector<int> devices(kRanks, std::max(self.device, 0));
  for (const bool all_at_once : {true, false}) {
    if (all_at_once) {
      OK(ncclCommInitAll(comms.data(), kRanks, devices.data()));
    } else {
      const ncclUniqueId id = shared_id(self);
      OK(ncclGroupStart());
      for (int rank = 0; rank < kRanks; rank++)
        OK(ncclCommInitRank(&comms[rank], kRanks, id, rank));
      OK(ncclGroupEnd());
    }
    Script script(self);
    for (int rank = 0; rank < kRanks; rank++) {
      Rank end = self.in(comms[rank]);
      REQUIRE(end.rank == rank && end.size == kRanks);
      if (all_at_once) end.stream = device::new_stream();  // or they all share one
      for (unsigned kind = 0; kind < kKinds; kind++) {
        script.add(end, {.kind = Kind(kind), .count = all_at_once ? 20'001U : 3, .seed = kind});
      }
      add_exchange(script, end, {100'000});
    }
    script.run_as_group();
    for (ncclComm_t comm : comms) OK(ncclCommDestroy(comm));
  }
}

}  // namespace

std::vector<Case> traffic_cases() {
  return {{"brief", exercise},
          {"shapes", shapes},
          {"ragged_ends", ragged_ends},
          {"arithmetic", arithmetic},
          {"mixes", mixes},
          {"messages", messages},
          {"uneven_groups", uneven_groups},
          {"many_messages", many_messages},
          {"two_streams", two_streams},
          {"nested_groups", nested_groups},
          {"two_communicators", two_communicators},
          {"long_calls", long_calls},
          {"graphs", graphs},
          {"huge_count", huge_count},
          {"one_thread", one_thread}};
}

}  // namespace checks
