// Suspending and growing communicators, parameters, and what the host can ask of the device API.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>

#include "model.h"
#include "nccl_device.h"

// NVIDIA's headers declare these, with arguments.
extern "C" {
ncclResult_t ncclGetCftDeviceLeInfo(), ncclGetMultimemDeviceLeInfo(), ncclGetPeerDeviceLeInfo(),
    ncclGinBarrierCreateRequirement(), ncclGinInboxA2ACreateRequirement(),
    ncclGinOutboxCreateRequirement();
}

namespace checks {
namespace {

std::uint64_t statistic(const Rank& self, ncclCommMemStat_t which) {
  std::uint64_t value = 0;
  OK(ncclCommMemStats(self.comm, which, &value));
  return value;
}

// A signal that is under way outlasts it.
void suspensions(const Rank& self) {
  const Rank own = self.in(new_communicator(self));
  const std::uint64_t freed = statistic(own, ncclStatGpuMemSuspend);
  REQUIRE((freed != 0) == device::is_gpu());
  REQUIRE(statistic(own, ncclStatGpuMemTotal) == freed + statistic(own, ncclStatGpuMemPersist));
  GIVES(ncclInvalidUsage, ncclCommResume(own.comm), "not suspended");
  for (int round = 0; round < 3; round++) {
    exercise(own);
    if (own.rank == 1) nap(3);
    OK(ncclSignal((own.rank + 1) % own.size, 0, 0, 0, own.comm, own.stream));
    barrier();
    const std::size_t before = device::used_bytes();
    OK(ncclCommSuspend(own.comm, NCCL_SUSPEND_MEM));
    // Other jobs may use a real GPU meanwhile.
    if (device::is_simulated()) REQUIRE(device::used_bytes() + freed <= before);
    REQUIRE(statistic(own, ncclStatGpuMemSuspended) == 1);
    GIVES(ncclInvalidUsage,
          ncclAllReduce(own.memory, own.memory, 1, ncclInt, ncclSum, own.comm, own.stream),
          "is suspended");
    if (round == 2) break;
    OK(ncclCommResume(own.comm));
    ncclWaitSignalDesc_t wanted{1, (own.rank + own.size - 1) % own.size, 0, 0};
    OK(own.outcome(ncclWaitSignal(1, &wanted, own.comm, own.stream)));
  }
  OK(ncclCommDestroy(own.comm));
}

// All ranks but the last have a communicator, which that one then joins.
void growth(const Rank& self) {
  const bool is_new = self.rank == self.size - 1;
  const int root = self.size - 2;
  ncclComm_t old = nullptr;
  OK(ncclCommSplit(self.comm, is_new ? NCCL_SPLIT_NOCOLOR : 0, self.rank, &old, nullptr));
  ncclUniqueId id{};
  ncclComm_t grown = nullptr;
  if (self.rank == root) {
    GIVES(ncclInvalidArgument, ncclCommGrow(old, root + 1, nullptr, -1, &grown, nullptr),
          "grow to");
    OK(ncclCommGetUniqueId(old, &id));
  }
  device::copy(self.memory, &id, sizeof id, self.stream);
  OK(ncclBcast(self.memory, sizeof id, ncclChar, root, self.comm, self.stream));
  device::copy(&id, self.memory, sizeof id, self.stream);
  if (is_new) nap(5);
  OK(ncclCommGrow(old, self.size, self.rank >= root ? &id : nullptr, is_new ? self.rank : -1,
                  &grown, nullptr));
  const Rank all = self.in(grown);
  REQUIRE(all.rank == self.rank && all.size == self.size);
  if (!is_new) exercise(self.in(old));
  OK(ncclCommDestroy(old));
  exercise(all);
  OK(ncclCommDestroy(grown));
}

template <class Number>
void require_number(ncclResult_t (*get)(ncclParamHandle_t, Number*), ncclParamHandle_t handle) {
  Number number = 0;
  const ncclResult_t result = get(handle, &number);
  REQUIRE(sizeof number == 1 ? result == ncclInvalidArgument : number == 300);
}

void parameters(const Rank& /*self*/) {
  setenv("NCCL_MAX_CTAS", "300", 1);
  ncclParamHandle_t handle = nullptr;
  GIVES(ncclInvalidArgument, ncclParamBind(&handle, "NCCL_NONE"), "NCCL_NONE");
  OK(ncclParamBind(&handle, "NCCL_MAX_CTAS"));
  const auto require_all = [&](auto... getters) { (require_number(getters, handle), ...); };
  require_all(ncclParamGetI8, ncclParamGetI16, ncclParamGetI32, ncclParamGetI64, ncclParamGetU8,
              ncclParamGetU16, ncclParamGetU32, ncclParamGetU64);
  std::int64_t raw = 0;
  int length = 0;
  GIVES(ncclInvalidArgument, ncclParamGet(handle, &raw, 4, &length), "8 bytes");
  OK(ncclParamGet(handle, &raw, sizeof raw, &length));
  REQUIRE(raw == 300 && length == sizeof raw);
  const char* text = nullptr;
  OK(ncclParamGetStr(handle, &text));
  REQUIRE(text == std::string("300"));
  unsetenv("NCCL_MAX_CTAS");
  OK(ncclParamGetParameter("NCCL_GRAPH_MIXING_SUPPORT", &text, &length));
  REQUIRE(text == std::string("1") && length == 1);
  const char** keys = nullptr;
  OK(ncclParamGetAllParameterKeys(&keys, &length));
  REQUIRE(std::count(keys, keys + length, std::string("NCCL_DEBUG")) == 1);
  ncclParamDumpAll();
}

void check_teams(const Rank& self) {
  ncclCommProperties properties{};
  GIVES(ncclInvalidArgument, ncclCommQueryProperties(self.comm, &properties), "INITIALIZER");
  properties = NCCL_COMM_PROPERTIES_INITIALIZER;
  OK(ncclCommQueryProperties(self.comm, &properties));
  const ncclTeam lsa = ncclTeamLsa(self.comm);
  const ncclTeam rail = ncclTeamRail(self.comm);
  REQUIRE(properties.rank == self.rank && properties.deviceApiSupport == device::is_gpu());
  REQUIRE(!properties.multimemSupport && properties.ginType == NCCL_GIN_TYPE_NONE &&
          properties.hostRmaSupport);
  REQUIRE(properties.nLsaTeams == rail.nRanks && lsa.nRanks * rail.nRanks == self.size);
  REQUIRE(ncclTeamRankToWorld(self.comm, rail, 0) == lsa.rank);
  REQUIRE(ncclTeamRankToLsa(self.comm, ncclTeamWorld(self.comm), self.rank) == lsa.rank);
  REQUIRE(ncclTeamCft(self.comm, 0).nRanks == 1 && ncclTeamCftMultimem(self.comm).nRanks == 1);
  REQUIRE(ncclTeamWorld(nullptr).nRanks == 0);
}

void check_pointers(const Rank& self) {
  const auto memory = device::allocate(device::Memory::kNccl, 4096);
  ncclWindow_t window = nullptr;
  device::fill(memory.get(), 20 + self.rank, 4096, self.stream);
  device::synchronize(self.stream);
  OK(ncclCommWindowRegister(self.comm, memory.get(), 4096, &window, 0));
  void* pointer = nullptr;
  void* same = nullptr;
  if (device::is_gpu()) {
    const ncclTeam lsa = ncclTeamLsa(self.comm);
    OK(ncclGetLsaDevicePointer(window, 96, 0, &pointer));
    OK(ncclGetPeerDevicePointer(window, 96, self.rank - lsa.rank, &same));
    Rank first = self;
    first.memory = static_cast<char*>(pointer);
    REQUIRE(same == pointer && first.holds(0, 4000, 20 + self.rank - lsa.rank));
    OK(ncclGetLsaMultimemDevicePointer(window, 0, &pointer));
    OK(ncclGetMultimemDevicePointer(window, 0, {}, &same));
    REQUIRE(pointer == nullptr && same == nullptr);
    GIVES(ncclInvalidArgument, ncclGetLsaDevicePointer(window, 4097, 0, &pointer), "offset 4097");
  } else {
    GIVES(ncclInvalidUsage, ncclGetLsaDevicePointer(window, 0, 0, &pointer), "host memory");
  }
  barrier();
  OK(ncclCommWindowDeregister(self.comm, window));
}

void check_device_comms(const Rank& self) {
  ncclDevCommRequirements request = NCCL_DEV_COMM_REQUIREMENTS_INITIALIZER;
  request.version = 23400;
  ncclDevComm comm{};
  const auto create = [&] { return ncclDevCommCreate(self.comm, &request, &comm); };
  GIVES(ncclInvalidUsage, create(), "NCCL 2.34.0", "2.28.7 to 2.32.7");
  request.version = NCCL_VERSION_CODE;
  if (!device::is_gpu()) return GIVES(ncclInvalidUsage, create(), "no GPU");
  request.lsaMultimem = true;
  GIVES(ncclInvalidArgument, create(), "multimem");
  request.lsaMultimem = false;
  request.ginSignalCount = 1;
  GIVES(ncclInvalidArgument, create(), "GIN");

  ncclLsaBarrierHandle barriers{};
  ncclLLA2AHandle slots{};
  std::array<ncclDevResourceRequirements, 2> resources{};
  OK(ncclLsaBarrierCreateRequirement({5, 0, 1}, 8, &barriers, resources.data()));
  OK(ncclLLA2ACreateRequirement(2, ncclLLA2ACalcSlots(3, 12), &slots, &resources[1]));
  resources[0].next = &resources[1];
  request.ginSignalCount = 0;
  request.lsaBarrierCount = 100;
  request.resourceRequirementsList = resources.data();
  OK(create());
  REQUIRE(slots.bufHandle == barriers.bufHandle + 2 && slots.nSlots == 6);
  OK(ncclDevCommDestroy(self.comm, &comm));
  GIVES(ncclInvalidArgument, ncclDevCommDestroy(self.comm, &comm), "end each once");
}

void device_queries(const Rank& self) {
  check_teams(self);
  check_pointers(self);
  check_device_comms(self);
  for (const auto call : {ncclGetCftDeviceLeInfo, ncclGetMultimemDeviceLeInfo,
                          ncclGetPeerDeviceLeInfo, ncclGinBarrierCreateRequirement,
                          ncclGinInboxA2ACreateRequirement, ncclGinOutboxCreateRequirement}) {
    GIVES(ncclInvalidUsage, call(), "does not have");
  }
}

}  // namespace

std::vector<Case> management_cases() {
  return {{"suspensions", suspensions},
          {"growth", growth},
          {"parameters", parameters},
          {"device_queries", device_queries}};
}

}  // namespace checks
