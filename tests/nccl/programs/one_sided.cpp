// Windows, puts, signals and waits.
#include <array>
#include <random>
#include <vector>

#include "model.h"

namespace checks {
namespace {

int right_of(const Rank& self) { return (self.rank + 1) % self.size; }
int left_of(const Rank& self) { return (self.rank + self.size - 1) % self.size; }

void await(const Rank& self, int peer, int count = 1, int signal = 0, int context = 0) {
  ncclWaitSignalDesc_t wanted{count, peer, signal, context};
  OK(ncclWaitSignal(1, &wanted, self.comm, self.stream));
}

// The window begins inside its allocation, and on a GPU runs on through two more.
struct Windowed : Rank {
  static constexpr std::size_t kBytes = 5'000'001;

  explicit Windowed(const Rank& self)
      : Rank(self), allocation(device::allocate(device::Memory::kPieces, 4 * device::kPieceBytes)) {
    memory = allocation.get() + 4096 + (self.rank % 2) * device::kPieceBytes;
    OK(ncclCommWindowRegister(comm, memory, kBytes + rank, &window, NCCL_WIN_COLL_SYMMETRIC));
  }
  Windowed(const Windowed&) = delete;
  Windowed& operator=(const Windowed&) = delete;
  ~Windowed() { OK(ncclCommWindowDeregister(comm, window)); }

  void put(const void* source, std::size_t bytes, int peer, std::size_t offset) const {
    OK(ncclPutSignal(source, bytes, ncclChar, peer, window, offset, 0, 0, 0, comm, stream));
  }

  std::shared_ptr<char> allocation;
  ncclWindow_t window = nullptr;
};

// Every rank puts to every rank, and says when it has read what came.
void puts(const Rank& self) {
  const Windowed own(self);
  void* buffer = nullptr;
  OK(ncclWinGetUserPtr(self.comm, own.window, &buffer));
  REQUIRE(buffer == own.memory);
  const std::size_t room = Windowed::kBytes / self.size;
  std::vector<ncclWaitSignalDesc_t> everyone(self.size);
  for (int peer = 0; peer < self.size; peer++) everyone[peer] = {1, peer, 0, 0};
  std::mt19937 random(7);
  for (int round = 0; round < 12; round++) {
    const std::size_t bytes = round == 0 ? room : random() % (room >> round);
    const std::size_t offset = random() % (room - bytes + 1);
    if (self.rank == round % self.size) nap(3);
    device::fill(self.memory, round * 10 + self.rank, bytes, self.stream);
    if (round % 2 == 1) OK(ncclGroupStart());
    for (int peer = 0; peer < self.size; peer++)
      own.put(self.memory, bytes, peer, self.rank * room + offset);
    OK(ncclWaitSignal(self.size, everyone.data(), self.comm, self.stream));
    if (round % 2 == 1) OK(ncclGroupEnd());
    for (int peer = 0; peer < self.size; peer++)
      REQUIRE(own.holds(peer * room + offset, bytes, round * 10 + peer));
    exercise(self);
  }
}

// They need no window, and each counts by itself.
void signals(const Rank& self) {
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.numRmaCtx = 2;
  config.numRmaSig = 3;
  ncclComm_t comm = nullptr;
  OK(ncclCommInitRankConfig(&comm, self.size, shared_id(self), self.rank, &config));
  const Rank own = self.in(comm);
  for (int i = 0; i < 5; i++) OK(ncclSignal(right_of(own), 2, i % 2, 0, comm, own.stream));
  await(own, left_of(own), 2, 2, 1);
  await(own, left_of(own), 1, 2, 0);
  await(own, left_of(own), 2, 2, 0);
  OK(own.outcome(ncclSuccess));
  GIVES(ncclInvalidArgument, ncclSignal(0, 3, 0, 0, comm, own.stream), "signal 3", "numRmaSig 3");
  GIVES(ncclInvalidArgument, ncclSignal(-1, 0, 0, 0, comm, own.stream), "peer -1");

  // All are used up, so one more wait lasts until the sender has gone.
  barrier();
  if (own.size > 1 && own.rank == 1) {
    ncclWaitSignalDesc_t wanted{1, 0, 2, 0};
    GIVES(ncclRemoteError, own.outcome(ncclWaitSignal(1, &wanted, comm, own.stream)));
  }
  OK(ncclCommAbort(comm));
}

void replayed_puts(const Rank& self) {
  constexpr std::size_t kBytes = 30'001;
  const Windowed own(self);
  const auto replay = device::capture(self.stream, [&] {
    OK(ncclSignal(left_of(self), 0, 0, 0, self.comm, self.stream));
    await(self, right_of(self));
    own.put(self.memory, kBytes, right_of(self), 1);
    await(self, left_of(self));
  });
  for (int round = 0; round < 5; round++) {
    if (self.rank == 1) nap(3);
    device::fill(self.memory, round * 10 + self.rank, kBytes, self.stream);
    replay();
    REQUIRE(own.holds(1, kBytes, round * 10 + left_of(self)));
  }
  exercise(self);
}

void host_windows(const Rank& self) {
  std::vector<int> landed(100'003);
  const std::vector<int> sent(landed.size() - 1, 50 + self.rank);
  ncclWindow_t window = nullptr;
  OK(ncclCommWindowRegister(self.comm, landed.data(), landed.size() * sizeof(int), &window, 0));
  if (self.rank == 0) nap(3);
  OK(ncclPutSignal(sent.data(), sent.size(), ncclInt, right_of(self), window, sizeof(int), 0, 0, 0,
                   self.comm, self.stream));
  await(self, left_of(self));
  device::synchronize(self.stream);
  REQUIRE(landed[0] == 0 && landed[1] == 50 + left_of(self) && landed.back() == landed[1]);
  OK(ncclCommWindowDeregister(self.comm, window));
}

void bad_windows(const Rank& self) {
  ncclWindow_t window = nullptr;
  {
    const Windowed own(self);
    const auto put = [&](std::size_t bytes, std::size_t offset) {
      return ncclPutSignal(self.memory, bytes, ncclChar, 0, window, offset, 0, 0, 0, self.comm,
                           self.stream);
    };
    GIVES(ncclInvalidArgument, put(1, 0), "not a registration");
    window = own.window;
    GIVES(ncclInvalidArgument, put(12, 4'999'990), "12 bytes at offset 4999990", "has 5000001");
    GIVES(ncclInvalidArgument, put(2, SIZE_MAX), "do not lie in the window");
    ncclWindow_t refused = window;
    const auto add = [&](char* buffer, std::size_t bytes) {
      return ncclCommWindowRegister(self.comm, buffer, bytes, &refused, 0);
    };
    GIVES(ncclInvalidArgument, add(own.memory, self.rank == 1 ? 0 : 4096), "rank 1 has no buffer");
    REQUIRE(refused == nullptr);
    if (device::is_gpu()) {
      std::array<char, 64> on_host{};
      const auto unshared = device::allocate(device::Memory::kPrivate, 4096);
      GIVES(ncclInvalidArgument, add(self.rank == 1 ? unshared.get() : own.memory, 64),
            "the buffer of rank 1", "ncclMemAlloc");
      GIVES(ncclInvalidArgument, add(own.memory + std::size_t{4096} * self.rank, 64),
            "same offset");
      GIVES(ncclInvalidArgument, add(self.rank == 1 ? on_host.data() : own.memory, 64),
            "same kind");
    }
  }
  GIVES(ncclInvalidArgument, ncclCommWindowDeregister(self.comm, window), "not a registration");
  exercise(self);
}

// A group may hold a registration before other calls, and a refusal does not last.
void windows_without_blocking(const Rank& self) {
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 0;
  ncclComm_t comm = nullptr;
  const auto settled = [&](ncclResult_t status) {
    REQUIRE(eventually(
        [&] { return status != ncclInProgress || (ncclCommGetAsyncError(comm, &status), false); }));
    return status;
  };
  OK(settled(ncclCommInitRankConfig(&comm, self.size, shared_id(self), self.rank, &config)));
  const Rank own = self.in(comm);
  const auto memory = device::allocate(device::Memory::kNccl, 4096);
  ncclWindow_t window = nullptr;
  GIVES(ncclInvalidArgument, settled(ncclCommWindowRegister(comm, nullptr, 1, &window, 0)));
  OK(ncclGroupStart());
  OK(ncclCommWindowRegister(comm, memory.get(), 4096, &window, 0));
  OK(ncclSignal(right_of(own), 0, 0, 0, comm, own.stream));
  OK(settled(ncclGroupEnd()));
  await(own, left_of(own));
  OK(own.outcome(ncclSuccess));
  OK(ncclCommWindowDeregister(comm, window));
  OK(ncclCommDestroy(comm));
}

// In one group, the first rank waits at once for the last of the other's calls.
void signals_of_one_thread(const Rank& self) {
  std::array<ncclComm_t, 2> comms{};
  const std::array devices{std::max(self.device, 0), std::max(self.device, 0)};
  OK(ncclCommInitAll(comms.data(), 2, devices.data()));
  std::array ends{self.in(comms[0]), self.in(comms[1])};
  for (Rank& end : ends) end.stream = device::new_stream();
  OK(ncclGroupStart());
  await(ends[0], 1, 5);
  OK(ncclSignal(1, 0, 0, 0, comms[0], ends[0].stream));
  for (int i = 0; i < 5; i++) OK(ncclSignal(0, 0, 0, 0, comms[1], ends[1].stream));
  await(ends[1], 0);
  OK(ncclGroupEnd());
  for (const Rank& end : ends) OK(end.outcome(ncclSuccess));
  for (ncclComm_t comm : comms) OK(ncclCommDestroy(comm));
}

// On a GPU a handle is the address of a descriptor, so one that was freed comes again.
void dropped_windows(const Rank& self) {
  const Windowed own(self);
  ncclWindow_t first = nullptr;
  for (int i = 0; i < 3; i++) {
    ncclWindow_t window = nullptr;
    OK(ncclGroupStart());
    OK(ncclCommWindowRegister(self.comm, own.memory, 64, &window, 0));
    GIVES(ncclInvalidArgument, ncclSignal(-1, 0, 0, 0, self.comm, self.stream));
    REQUIRE(ncclGroupEnd() == ncclInvalidArgument);
    if (i == 0) first = window;
    REQUIRE(window == first || !device::is_gpu());
    GIVES(ncclInvalidArgument, ncclCommWindowDeregister(self.comm, window), "not a registration");
  }
}

}  // namespace

std::vector<Case> one_sided_cases() {
  return {{"puts", puts},
          {"signals", signals},
          {"replayed_puts", replayed_puts},
          {"host_windows", host_windows},
          {"bad_windows", bad_windows},
          {"dropped_windows", dropped_windows},
          {"signals_of_one_thread", signals_of_one_thread},
          {"windows_without_blocking", windows_without_blocking}};
}

}  // namespace checks
