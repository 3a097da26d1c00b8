// Making and ending communicators, and the calls that move no data.
#include <dirent.h>
#include <malloc.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "model.h"

// NCCL has these in other headers, with arguments.
extern "C" {
struct NcclTeam {
  int ranks, rank, stride;
};
ncclResult_t ncclDevCommCreate(), ncclDevCommDestroy(), ncclGinBarrierCreateRequirement(),
    ncclLLA2ACreateRequirement(), ncclLsaBarrierCreateRequirement();
int ncclLLA2ACalcSlots(), ncclTeamRankToLsa(), ncclTeamRankToWorld();
NcclTeam ncclTeamLsa(), ncclTeamRail(), ncclTeamWorld();
void ncclResetDebugInitInternal();
}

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

void revocation(const Rank& self) {
  ncclComm_t comm = new_communicator(self);
  if (device::is_gpu() && self.rank == 0) {
    OK(ncclAllReduce(self.memory, self.memory, 1, ncclInt, ncclSum, comm, self.stream));
  }
  OK(ncclCommRevoke(comm, NCCL_REVOKE_DEFAULT));
  device::synchronize(self.stream);
  GIVES(ncclInvalidUsage, ncclBcast(self.memory, 1, ncclInt, 0, comm, self.stream), "revoked");
  ncclComm_t fresh = nullptr;
  OK(ncclCommSplit(comm, 0, 0, &fresh, nullptr));
  OK(ncclCommDestroy(comm));
  exercise_and_destroy(self, fresh, self.rank, self.size);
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
    const std::size_t bytes = kBytes + (i == 2 ? self.rank << 21 : 0);  // so this one is not mapped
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
  for (const auto& [reread, level] :
       {std::pair(&ncclResetDebugInit, "loud"), {&ncclResetDebugInitInternal, "noisy"}}) {
    setenv("NCCL_DEBUG", level, 1);
    reread();
    unsetenv("NCCL_DEBUG");
    REQUIRE(std::strstr(ncclGetLastError(nullptr), level) != nullptr);
  }
}

void refusals(const Rank& /*self*/) {
  for (const auto call : {ncclDevCommCreate, ncclDevCommDestroy, ncclGinBarrierCreateRequirement,
                          ncclLLA2ACreateRequirement, ncclLsaBarrierCreateRequirement}) {
    GIVES(ncclInvalidUsage, call(), "device API");
  }
  for (const auto call : {ncclLLA2ACalcSlots, ncclTeamRankToLsa, ncclTeamRankToWorld}) {
    REQUIRE(call() == -1);
  }
  for (const auto call : {ncclTeamLsa, ncclTeamRail, ncclTeamWorld}) REQUIRE(call().ranks == 0);
  REQUIRE(std::strstr(ncclGetLastError(nullptr), "ncclTeamWorld") != nullptr);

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

}  // namespace

std::vector<Case> lifecycle_cases() {
  return {{"configs", configs},
          {"non_blocking", non_blocking},
          {"scalable", scalable},
          {"splits", splits},
          {"shrinks", shrinks},
          {"revocation", revocation},
          {"registration", registration},
          {"windows", windows},
          {"queries", queries},
          {"refusals", refusals},
          {"cycles", cycles}};
}

}  // namespace checks
