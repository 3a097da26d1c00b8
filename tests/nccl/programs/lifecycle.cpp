// Making and ending communicators, and the calls that move no data.
#include <dirent.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <utility>

#include "model.h"

extern "C" void ncclResetDebugInitInternal();

namespace checks {
namespace {

void exercise_and_destroy(const Rank& self, ncclComm_t comm, int rank, int size) {
  const Rank end = self.in(comm);
  REQUIRE(end.rank == rank && end.size == size);
  exercise(end);
  OK(ncclCommFinalize(comm));
  OK(ncclCommDestroy(comm));
}

ncclResult_t settled(ncclComm_t comm) {
  ncclResult_t state = ncclInProgress;
  REQUIRE(eventually([&] {
    OK(ncclCommGetAsyncError(comm, &state));
    return state != ncclInProgress;
  }));
  return state;
}

// Each lies in a block of just its own size, so ASan sees a read beyond it.
void configs(const Rank& self) {
  for (const std::size_t size : {offsetof(ncclConfig_t, splitShare), sizeof(ncclConfig_t) + 64}) {
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.size = size;
    config.version = size < sizeof config ? NCCL_VERSION(2, 17, 1) : NCCL_VERSION(2, 40, 0);
    config.blocking = 1;
    std::vector<char> block(size, 0x7f);
    std::memcpy(block.data(), &config, std::min(size, sizeof config));
    ncclComm_t comm = nullptr;
    OK(ncclCommInitRankConfig(&comm, self.size, shared_id(self, self.size - 1), self.rank,
                              reinterpret_cast<ncclConfig_t*>(block.data())));
    exercise_and_destroy(self, comm, self.rank, self.size);
  }
}

// Rank 0's call must return before the others have begun theirs.
void non_blocking(const Rank& self) {
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 0;
  const ncclUniqueId id = shared_id(self);
  ncclComm_t comm = nullptr;
  if (self.rank != 0) barrier();
  GIVES(ncclInProgress, ncclCommInitRankConfig(&comm, self.size, id, self.rank, &config));
  if (self.rank == 0) {
    ncclResult_t state = ncclSuccess;
    OK(ncclCommGetAsyncError(comm, &state));
    REQUIRE(state == ncclInProgress);
    GIVES(ncclInvalidUsage, ncclBcast(self.memory, 1, ncclInt, 0, comm, self.stream), "set up");
    barrier();
  }
  OK(settled(comm));

  // When either of parent and child is ready, so is the other.
  for (const bool polls_parent : {true, false}) {
    ncclComm_t child = nullptr;
    GIVES(ncclInProgress, ncclCommSplit(comm, 0, 0, &child, nullptr));
    OK(settled(polls_parent ? comm : child));
    exercise(self.in(polls_parent ? child : comm));
    exercise_and_destroy(self, child, self.rank, self.size);
  }
  exercise_and_destroy(self, comm, self.rank, self.size);
}

void scalable(const Rank& self) {
  std::array ids{shared_id(self), shared_id(self, self.size - 1)};
  ncclComm_t comm = nullptr;
  OK(ncclCommInitRankScalable(&comm, self.size, self.rank, 2, ids.data(), nullptr));
  exercise_and_destroy(self, comm, self.rank, self.size);
}

void splits(const Rank& self) {
  ncclComm_t reversed_half = nullptr;
  ncclComm_t all_but_first = nullptr;
  OK(ncclGroupStart());
  OK(ncclCommSplit(self.comm, self.rank % 2, -self.rank, &reversed_half, nullptr));
  OK(ncclCommSplit(self.comm, self.rank == 0 ? NCCL_SPLIT_NOCOLOR : 7, 0, &all_but_first, nullptr));
  OK(ncclGroupEnd());
  const int half = (self.size + 1 - self.rank % 2) / 2;

  // A child outlives its parent.
  ncclComm_t alone = nullptr;
  OK(ncclCommSplit(reversed_half, self.rank, 0, &alone, nullptr));
  exercise_and_destroy(self, reversed_half, half - 1 - self.rank / 2, half);
  exercise_and_destroy(self, alone, 0, 1);

  REQUIRE((all_but_first == nullptr) == (self.rank == 0));
  if (self.rank != 0) exercise_and_destroy(self, all_but_first, self.rank - 1, self.size - 1);
  exercise(self);
}

void shrinks(const Rank& self) {
  for (int excluded : {0, 0, self.size - 1}) {
    if (self.rank == excluded) continue;
    ncclComm_t rest = nullptr;
    OK(ncclCommShrink(self.comm, &excluded, 1, &rest, nullptr, NCCL_SHRINK_DEFAULT));
    exercise_and_destroy(self, rest, self.rank - (excluded == 0 ? 1 : 0), self.size - 1);
  }
  exercise(self);
}

// Rank 0 alone has made a call, which `end_it` must end.
void with_call_in_flight(const Rank& self, ncclComm_t comm, bool is_message,
                         const std::function<void()>& end_it) {
  const auto call = [&] {
    return is_message
               ? ncclRecv(self.memory, 1 << 20, ncclInt, 1, comm, self.stream)
               : ncclAllReduce(self.memory, self.memory, 1, ncclInt, ncclSum, comm, self.stream);
  };
  std::jthread caller;
  if (self.rank == 0 && device::is_gpu()) OK(call());
  if (self.rank == 0 && !device::is_gpu()) {
    caller = std::jthread([&] { GIVES(ncclInvalidUsage, call(), "revoked"); });
    nap(30);
  }
  end_it();
  device::synchronize(self.stream);
}

void revocation(const Rank& self) {
  for (const bool is_message : {false, true}) {
    ncclComm_t comm = new_communicator(self);
    with_call_in_flight(self, comm, is_message,
                        [&] { OK(ncclCommRevoke(comm, NCCL_REVOKE_DEFAULT)); });
    OK(settled(comm));
    GIVES(ncclInvalidUsage, ncclBcast(self.memory, 1, ncclInt, 0, comm, self.stream), "revoked");
    ncclComm_t fresh = nullptr;
    OK(ncclCommSplit(comm, 0, 0, &fresh, nullptr));
    OK(ncclCommDestroy(comm));
    exercise_and_destroy(self, fresh, self.rank, self.size);

    comm = new_communicator(self);
    if (int last = self.size - 1; self.rank != last) {
      with_call_in_flight(self, comm, is_message, [&] {
        OK(ncclCommShrink(comm, &last, 1, &fresh, nullptr, NCCL_SHRINK_ABORT));
      });
      exercise_and_destroy(self, fresh, self.rank, last);
    }
    barrier();
    OK(ncclCommDestroy(comm));
  }
}

// NCCL_COMM_ID is set, so each rank makes the id itself. They take turns at coming last.
void fixed_address(const Rank& self) {
  for (int late = 0; late < 2 * self.size; late++) {
    if (self.rank == late) nap(50);
    ncclUniqueId id;
    OK(ncclGetUniqueId(&id));
    ncclComm_t comm = nullptr;
    OK(ncclCommInitRank(&comm, self.size, id, self.rank));
    ncclComm_t child = nullptr;
    OK(ncclCommSplit(comm, 0, -self.rank, &child, nullptr));
    exercise_and_destroy(self, child, self.size - 1 - self.rank, self.size);
    OK(ncclCommDestroy(comm));
  }

  // An init that waits has the port, until it is aborted.
  barrier();
  if (self.rank != 0) return;
  ncclUniqueId id;
  OK(ncclGetUniqueId(&id));
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 0;
  std::array<ncclComm_t, 2> comms{};
  for (ncclComm_t& comm : comms)
    GIVES(ncclInProgress, ncclCommInitRankConfig(&comm, 2, id, 0, &config));
  REQUIRE(eventually([&] {
    return std::ranges::any_of(comms, [](ncclComm_t comm) {
      ncclResult_t state = ncclSuccess;
      OK(ncclCommGetAsyncError(comm, &state));
      return state == ncclSystemError;
    });
  }));
  GIVES(ncclSuccess, ncclSuccess, "already in use", "NCCL_COMM_ID");
  for (ncclComm_t comm : comms) OK(ncclCommAbort(comm));
  OK(ncclCommInitRank(comms.data(), 1, id, 0));
  OK(ncclCommDestroy(comms[0]));
}

void blocking_setting(const Rank& self) {
  struct Row {
    const char* setting;
    int configured;
    ncclResult_t result;
  };
  for (const Row& row :
       {Row{"1", 0, ncclSuccess}, Row{"0", 1, ncclInProgress}, Row{"0x0", 1, ncclInProgress},
        Row{"2", 0, ncclInProgress}, Row{"-1", 1, ncclSuccess}}) {
    setenv("NCCL_COMM_BLOCKING", row.setting, 1);
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = row.configured;
    ncclComm_t comm = nullptr;
    GIVES(row.result,
          ncclCommInitRankConfig(&comm, self.size, shared_id(self), self.rank, &config));
    OK(settled(comm));
    OK(ncclCommDestroy(comm));
  }
  unsetenv("NCCL_COMM_BLOCKING");
}

void registration(const Rank& self) {
  constexpr std::size_t kBytes = 1 << 20;
  void* memory = nullptr;
  OK(ncclMemAlloc(&memory, kBytes));
  Rank registered = self;
  registered.memory = static_cast<char*>(memory);

  void* handle = nullptr;
  OK(ncclCommRegister(self.comm, memory, kBytes, &handle));
  exercise(registered);
  OK(ncclCommDeregister(self.comm, handle));
  GIVES(ncclInvalidArgument, ncclCommDeregister(self.comm, handle), "not a registration");

  ncclWindow_t window = nullptr;
  OK(ncclCommWindowRegister(self.comm, memory, kBytes, &window, NCCL_WIN_COLL_SYMMETRIC));
  exercise(registered);
  OK(ncclCommWindowDeregister(self.comm, window));
  GIVES(ncclInvalidArgument, ncclCommWindowDeregister(self.comm, window), "not a registration");

  OK(ncclMemFree(memory));
  GIVES(ncclInvalidArgument, ncclMemFree(memory), "ncclMemAlloc");
  OK(ncclMemFree(nullptr));
}

// Even seeds put every rank's buffers at the same offsets, and odd ones do not.
void exercise_large(const Rank& self) {
  for (int kind = 0; kind < kKinds; kind++) {
    for (unsigned seed = 0; seed < 4; seed++) {
      if (self.rank == 1 && seed == 0) nap(2);
      check(self, {Kind(kind), 70'001, ncclFloat, ncclSum, /*in_place=*/seed >= 2, seed});
    }
  }
  check(self, {kAllReduce, 300'000, ncclInt8, ncclMax});
  check(self, {kAllReduce, 100'000, ncclHalf, ncclAvg});
}

void windows(const Rank& self) {
  constexpr std::size_t kBytes = 8 << 20;
  const Rank own = self.in(new_communicator(self));
  std::array<Rank, 3> inside{own, own, own};
  std::array<ncclWindow_t, 3> handles{};
  OK(ncclGroupStart());
  for (std::size_t i = 0; i < inside.size(); i++) {
    const std::size_t bytes = kBytes + (i == 2 ? self.rank << 21 : 0);
    OK(ncclMemAlloc(reinterpret_cast<void**>(&inside[i].memory), bytes));
    OK(ncclCommWindowRegister(own.comm, inside[i].memory, bytes, &handles[i],
                              NCCL_WIN_COLL_SYMMETRIC));
  }
  OK(ncclGroupEnd());

  exercise_large(inside[0]);
  exercise_large(inside[self.rank % 2]);
  exercise_large(self.rank == 0 ? own : inside[1]);
  exercise(inside[2]);
  if (self.rank == 1) OK(ncclCommWindowDeregister(own.comm, handles[0]));
  exercise(inside[0]);
  OK(ncclCommDestroy(own.comm));
  for (const Rank& each : inside) OK(ncclMemFree(each.memory));
}

void queries(const Rank& self) {
  int answer = -2;
  OK(ncclGetVersion(&answer));
  REQUIRE(answer == NCCL_VERSION_CODE);
  OK(ncclCommCuDevice(self.comm, &answer));
  REQUIRE(answer == self.device);
  for (int code = 1; code < ncclNumResults; code++) {
    REQUIRE(std::strcmp(ncclGetErrorString(ncclResult_t(code)),
                        ncclGetErrorString(ncclResult_t(code - 1))) != 0);
  }
  for (const auto& [reread, name] :
       {std::pair(&ncclResetDebugInit, "first"), {&ncclResetDebugInitInternal, "second"}}) {
    const std::string log = "/tmp/sundog-" + std::to_string(getpid()) + "-" + name + ".log";
    setenv("NCCL_DEBUG_FILE", log.c_str(), 1);
    reread();
    unsetenv("NCCL_DEBUG_FILE");
    REQUIRE(unlink(log.c_str()) == 0);
  }
}

void refusals(const Rank& /*self*/) {
  ncclEncryptionConfig_t encryption = NCCL_ENCRYPTION_CONFIG_INITIALIZER;
  OK(ncclSetEncryption(&encryption));
  encryption.mode = NCCL_ENCRYPTION_MODE_PSK;
  encryption.psk = "short";
  GIVES(ncclInvalidArgument, ncclSetEncryption(&encryption), "32 characters");

  ncclSimInfo_t estimate = NCCL_SIM_INFO_INITIALIZER;
  OK(ncclGroupStart());
  GIVES(ncclInvalidUsage, ncclGroupSimulateEnd(&estimate), "does not estimate");
  GIVES(ncclInvalidUsage, ncclGroupEnd(), "no group is open");
}

int entries_in(const char* path) {
  DIR* folder = opendir(path);
  REQUIRE(folder != nullptr);
  int count = 0;
  while (readdir(folder) != nullptr) count++;
  closedir(folder);
  return count;
}

int shared_mappings() {
  std::FILE* maps = std::fopen("/proc/self/maps", "r");
  REQUIRE(maps != nullptr);
  int count = 0;
  for (std::array<char, 512> line{}; std::fgets(line.data(), line.size(), maps) != nullptr;) {
    if (std::strstr(line.data(), "memfd:") != nullptr) count++;
  }
  std::fclose(maps);
  return count;
}

// A GPU's cycle is too slow for a thousand, and its driver keeps a heap that comes and goes.
void cycles(const Rank& self) {
  const auto cycle = [&](int times) {
    for (int i = 0; i < times; i++) {
      const Rank end = self.in(new_communicator(self));
      check(end, {});
      OK(i % 2 == 0 ? ncclCommDestroy(end.comm) : ncclCommAbort(end.comm));
    }
    OK(ncclCommDestroy(new_communicator(self)));  // frees what an abort left for later
    barrier();
  };
  cycle(2);
  const int descriptors = entries_in("/proc/self/fd");
  const int threads = entries_in("/proc/self/task");
  const int mappings = shared_mappings();
  const std::size_t heap = mallinfo2().uordblks;
  const std::size_t spare = device::free_bytes();
  cycle(device::is_gpu() ? 10 : 1000);
  REQUIRE(eventually([&] { return entries_in("/proc/self/fd") <= descriptors; }));
  REQUIRE(eventually([&] { return entries_in("/proc/self/task") <= threads; }));
  REQUIRE(shared_mappings() <= mappings);
  REQUIRE(device::is_gpu() || mallinfo2().uordblks < heap + 24'000);
  REQUIRE(device::free_bytes() + (16 << 20) > spare);
}

// The other ranks stay away. Rank 0 made some of the ids, and rank 1 the others.
void aborted_setups(const Rank& self) {
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 0;
  ncclComm_t parent = nullptr;
  GIVES(ncclInProgress,
        ncclCommInitRankConfig(&parent, self.size, shared_id(self), self.rank, &config));
  OK(settled(parent));
  barrier();
  const int descriptors = entries_in("/proc/self/fd");
  const int threads = entries_in("/proc/self/task");
  for (int round = 0; round < 12; round++) {
    const ncclUniqueId id = shared_id(self, round % 2);
    if (self.rank != 0) continue;
    ncclComm_t comm = nullptr;
    GIVES(ncclInProgress, ncclCommInitRankConfig(&comm, self.size, id, 0, &config));
    nap(round / 2);
    OK(ncclCommAbort(comm));
  }
  if (self.rank == 0) {
    ncclComm_t child = nullptr;
    GIVES(ncclInProgress, ncclCommSplit(parent, 0, 0, &child, nullptr));
    nap(5);
    OK(ncclCommAbort(child));
    OK(settled(parent));
    REQUIRE(eventually([&] { return entries_in("/proc/self/fd") <= descriptors; }));
    REQUIRE(eventually([&] { return entries_in("/proc/self/task") <= threads; }));
  }
  barrier();
  OK(ncclCommAbort(parent));
}

void unused_ids(const Rank& self) {
  const int threads = entries_in("/proc/self/task");
  const ncclUniqueId early = shared_id(self);
  ncclUniqueId unused;
  for (int count = 0; count < 30; count++) OK(ncclGetUniqueId(&unused));
  REQUIRE(eventually([&] { return entries_in("/proc/self/task") <= threads + 1; }));
  barrier();  // a caller gets a thread
  ncclComm_t comm = nullptr;
  OK(ncclCommInitRank(&comm, self.size, early, self.rank));
  exercise_and_destroy(self, comm, self.rank, self.size);
}

}  // namespace

std::vector<Case> lifecycle_cases() {
  return {{"configs", configs},
          {"non_blocking", non_blocking},
          {"scalable", scalable},
          {"splits", splits},
          {"shrinks", shrinks},
          {"revocation", revocation},
          {"fixed_address", fixed_address},
          {"blocking_setting", blocking_setting},
          {"aborted_setups", aborted_setups},
          {"unused_ids", unused_ids},
          {"registration", registration},
          {"windows", windows},
          {"queries", queries},
          {"refusals", refusals},
          {"cycles", cycles}};
}

}  // namespace checks
