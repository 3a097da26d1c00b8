// The host's side of NCCL's device API: properties, teams, resources and device communicators.
#include <dlfcn.h>

#include <algorithm>
#include <cstring>

#include "api/nccl/device_layouts.h"
#include "api/nccl/group.h"
#include "api/nccl/handles.h"
#include "base/log.h"
#include "base/virtual_gpus.h"

using namespace sundog;
using namespace sundog::nccl;

namespace {

using Shared = std::shared_ptr<Comm>;

std::string name_of(unsigned version) {
  return fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100);
}

struct Request {
  const DeviceLayout* layout = kDeviceLayouts.data();
  ncclDevCommRequirements requirements = NCCL_DEV_COMM_REQUIREMENTS_INITIALIZER;
};

// The first layout begins with the lists. In place of the magic number it has a pointer, which is
// never so misaligned. For the others the size decides, since the version may be that of another
// nccl.h than the device headers'.
Request read_request(const ncclDevCommRequirements& given) {
  Request request;
  if (given.magic != NCCL_API_MAGIC) {
    std::memcpy(&request.requirements.resourceRequirementsList, &given,
                request.layout->requirements_bytes);
    return request;
  }
  request.layout = std::ranges::find(kDeviceLayouts, given.size, &DeviceLayout::requirements_bytes);
  if (request.layout == kDeviceLayouts.end() || given.version / 100 > NCCL_VERSION_CODE / 100) {
    fail(Cause::kUsage,
         "the program has the device API of NCCL {}, whose layouts Sundog does not know; compile "
         "it with headers from {} to {}",
         name_of(given.version), name_of(kDeviceLayouts.front().first_version),
         name_of(kDeviceLayouts.back().last_version));
  }
  std::memcpy(&request.requirements, &given, std::min(given.size, sizeof given));
  if (request.requirements.useRuntimeVersion) request.layout = &kDeviceLayouts.back();
  return request;
}

void refuse_absent_hardware(const ncclDevCommRequirements& asked, bool has_one_lsa_team) {
  bool needs_multimem = asked.lsaMultimem;
  for (const auto* team = asked.teamRequirementsList; team != nullptr; team = team->next)
    needs_multimem |= team->multimem;
  if (needs_multimem || asked.cftCaps != 0) {
    fail(Cause::kArgument,
         "the device communicator needs multimem or fabric transport, which Sundog does not have; "
         "ask ncclCommQueryProperties first, and use loads and stores");
  }
  bool needs_gin = asked.ginForceEnable || asked.ginConnectionType != NCCL_GIN_CONNECTION_NONE ||
                   asked.ginSignalCount > 0 || asked.ginCounterCount > 0 ||
                   asked.worldGinBarrierCount > 0 ||
                   (!has_one_lsa_team && (asked.barrierCount > 0 || asked.railGinBarrierCount > 0));
  for (const auto* each = asked.resourceRequirementsList; each != nullptr; each = each->next)
    needs_gin |= each->ginSignalCount > 0 || each->ginCounterCount > 0;
  if (needs_gin) {
    fail(Cause::kArgument,
         "the device communicator needs GIN, which Sundog does not have; ask "
         "ncclCommQueryProperties first, and use loads and stores within the LSA team");
  }
}

// A block waits in each barrier, so one rank's grid can keep the others' off a shared GPU. Virtual
// devices prevent that. Without them the cause is named in advance, as no stall report sees it.
void prepare_for_waiting_grids(const World& world, const ncclDevCommRequirements& asked) {
  const int blocks = std::max(asked.lsaBarrierCount, asked.barrierCount);
  if (void* note = dlsym(RTLD_DEFAULT, kNoteDeviceComm))
    return reinterpret_cast<NoteDeviceComm*>(note)(world.gpu()->device(), blocks);
  const std::optional<int> room = world.gpu()->room_beside_peers();
  if (world.pe() != 0 || !room || blocks <= *room) return;
  warn_once(fmt::format(
      "a device communicator has {} barriers, and the shared GPU is only sure to hold {} blocks of "
      "each rank; if a kernel hangs, launch fewer, or give each rank a device of its own with "
      "`sundog exec --gpus`",
      blocks, *room));
}

// Each barrier has three words of its own, and one for each rank to store to.
std::size_t barrier_bytes(const ncclTeam& team, int barriers) {
  return sizeof(std::uint32_t) * barriers * (3 + team.nRanks);
}

// Where a device communicator's resources lie in its window.
struct Resources {
  static constexpr std::size_t kUnit = 128;

  std::size_t bytes = 0;
  ncclLsaBarrierHandle lsa_barriers{};
  ncclLsaBarrierHandle hybrid_barriers{};

  Resources(const Request& request, const ncclTeam& team) {
    const ncclDevCommRequirements& asked = request.requirements;
    if (asked.barrierCount < 0 || asked.lsaBarrierCount < 0) {
      fail(Cause::kArgument, "the counts of barriers are {} and {}; pass 0 or more",
           asked.barrierCount, asked.lsaBarrierCount);
    }
    const auto barriers = [&](int count) {
      return ncclLsaBarrierHandle{place(barrier_bytes(team, count), 1), count};
    };
    const bool has_hybrids = request.layout->hybrid_barrier != 0;
    lsa_barriers = barriers(std::max(asked.lsaBarrierCount, has_hybrids ? 0 : asked.barrierCount));
    hybrid_barriers = barriers(asked.barrierCount);
    for (const auto* resource = asked.resourceRequirementsList; resource != nullptr;
         resource = resource->next) {
      const std::uint32_t offset = place(resource->bufferSize, resource->bufferAlign);
      if (resource->outBufferHandle != nullptr) *resource->outBufferHandle = offset;
    }
  }

  std::uint32_t place(std::size_t size, std::size_t alignment) {
    const std::size_t start = arch::round_up(bytes, std::max(alignment, kUnit));
    bytes = start + size;
    return static_cast<std::uint32_t>(start / kUnit);
  }
};

// It wraps to 0 for 1, as kernels expect.
std::uint32_t reciprocal_of(int number) {
  return static_cast<std::uint32_t>((std::uint64_t{1} << 32) / number);
}

ncclDevComm make_comm(Comm& communicator, ncclWindow_t handle, const Resources& resources) {
  const World& world = *communicator.world();
  const ncclTeam team = lsa_team_of(world);
  const LsaMapping mapping = lsa_mapping_of(world, *communicator.windows().find(handle));
  ncclDevComm comm{};
  comm.magic = NCCL_API_MAGIC;
  comm.version = NCCL_VERSION_CODE;
  comm.rank = world.pe();
  comm.nRanks = world.size();
  comm.nRanks_rcp32 = reciprocal_of(world.size());
  comm.lsaRank = team.rank;
  comm.lsaSize = team.nRanks;
  comm.lsaSize_rcp32 = reciprocal_of(team.nRanks);
  comm.windowTable = communicator.windows().table();
  comm.resourceWindow = handle;
  comm.resourceWindow_inlined = {mapping.base, mapping.stride};
  comm.lsaBarrier = resources.lsa_barriers;
  comm.hybridLsaBarrier = resources.hybrid_barriers;
  comm.ginContextStride = 1;  // kernels divide by it
  comm.abortFlag = &world.gpu()->device_status()->abort;
  return comm;
}

void store_comm(char* to, const DeviceLayout& layout, const ncclDevComm& comm) {
  std::memset(to, 0, layout.comm_bytes);
  const std::size_t skipped = offsetof(ncclDevComm, rank) - layout.rank;
  std::memcpy(to, reinterpret_cast<const char*>(&comm) + skipped,
              offsetof(ncclDevComm, resourceWindow_inlined) - skipped);
  const auto set = [&](std::size_t offset, const auto& value) {
    if (offset != 0) std::memcpy(to + offset, &value, sizeof value);
  };
  set(layout.resource_base, comm.resourceWindow_inlined.lsaFlatBase);
  set(layout.resource_stride, comm.resourceWindow_inlined.stride4G);
  set(layout.lsa_barrier, comm.lsaBarrier);
  set(layout.hybrid_barrier, comm.hybridLsaBarrier);
  set(layout.abort_flag, comm.abortFlag);
  set(layout.gin_context_stride, comm.ginContextStride);
}

// For a call whose result is no code, and so can only be a value that is never right.
template <class Result, class Query>
Result ask(const char* call, ncclComm_t comm, Result result, Query of) {
  query(call, comm, &result, of);
  return result;
}

constexpr ncclTeam kNoTeam{0, -1, 0};

ncclTeam alone(const World& /*world*/) { return {1, 0, 1}; }

ncclDevResourceRequirements requirement_of(std::size_t bytes, ncclDevResourceHandle* handle) {
  return {nullptr, bytes, 1, handle, 0, 0, nullptr, nullptr};
}

}  // namespace

ncclResult_t ncclCommQueryProperties(ncclComm_t comm, ncclCommProperties* properties) {
  return with_communicator(__func__, comm, [&](const Shared& communicator) {
    const World& world = communicator->connected_world();
    if (required(properties, "props").magic != NCCL_API_MAGIC) {
      fail(Cause::kArgument,
           "the properties are not initialised; begin with NCCL_COMM_PROPERTIES_INITIALIZER");
    }
    ncclCommProperties answer = NCCL_COMM_PROPERTIES_INITIALIZER;
    answer.size = properties->size;
    answer.version = properties->version;
    answer.rank = world.pe();
    answer.nRanks = world.size();
    answer.deviceApiSupport = world.gpu() != nullptr;
    answer.cudaDev = answer.nvmlDev = world.gpu() != nullptr ? world.gpu()->device() : -1;
    answer.nLsaTeams = world.size() / lsa_team_of(world).nRanks;
    answer.hostRmaSupport = true;
    answer.commHash = world.id();
    answer.devCommRuntimeVersionSize = sizeof(ncclDevComm);
    std::memcpy(properties, &answer, std::min(answer.size, sizeof answer));
    return ncclSuccess;
  });
}

ncclResult_t ncclDevCommCreate(ncclComm_t comm, const ncclDevCommRequirements* requirements,
                               ncclDevComm* device_comm) {
  const char* const call = __func__;
  return record_group_error(with_communicator(call, comm, [&](const Shared& communicator) {
    const World& world = communicator->usable_world();
    required(device_comm, "outDevComm");
    const Request request = read_request(required(requirements, "reqs"));
    if (world.gpu() == nullptr) {
      fail(Cause::kUsage,
           "the communicator has no GPU; build the program for the CPU target to run its kernels");
    }
    const ncclTeam team = lsa_team_of(world);
    refuse_absent_hardware(request.requirements, team.nRanks == world.size());
    const Resources resources(request, team);
    prepare_for_waiting_grids(world, request.requirements);
    return submit_change(call, communicator, [=] {
      const Windows::Reservation handle = communicator->windows().reserve();
      communicator->windows().open_resources(handle.get(), resources.bytes);
      store_comm(reinterpret_cast<char*>(device_comm), *request.layout,
                 make_comm(*communicator, handle.get(), resources));
    });
  }));
}

ncclResult_t ncclDevCommDestroy(ncclComm_t comm, const ncclDevComm* device_comm) {
  return with_communicator(__func__, comm, [&](const Shared& communicator) {
    communicator->idle_world();
    const bool has_version = required(device_comm, "devComm").magic == NCCL_API_MAGIC;
    const std::size_t offset =
        offsetof(ncclDevComm, resourceWindow) - (has_version ? 0 : offsetof(ncclDevComm, rank));
    communicator->windows().close(*reinterpret_cast<const ncclWindow_t*>(
        reinterpret_cast<const char*>(device_comm) + offset));
    return ncclSuccess;
  });
}

ncclTeam ncclTeamWorld(ncclComm_t comm) {
  return ask(__func__, comm, kNoTeam, [](const World& world) {
    return ncclTeam{world.size(), world.pe(), 1};
  });
}

ncclTeam ncclTeamLsa(ncclComm_t comm) { return ask(__func__, comm, kNoTeam, lsa_team_of); }

ncclTeam ncclTeamRail(ncclComm_t comm) {
  return ask(__func__, comm, kNoTeam, [](const World& world) {
    const int stride = lsa_team_of(world).nRanks;
    return ncclTeam{world.size() / stride, world.pe() / stride, stride};
  });
}

ncclTeam ncclTeamCft(ncclComm_t comm, int /*mode*/) { return ask(__func__, comm, kNoTeam, alone); }

ncclTeam ncclTeamCftMultimem(ncclComm_t comm) { return ask(__func__, comm, kNoTeam, alone); }

int ncclTeamRankToWorld(ncclComm_t comm, ncclTeam team, int rank) {
  return ask(__func__, comm, -1,
             [&](const World& world) { return world.pe() + (rank - team.rank) * team.stride; });
}

int ncclTeamRankToLsa(ncclComm_t comm, ncclTeam team, int rank) {
  return ask(__func__, comm, -1, [&](const World& world) {
    return lsa_team_of(world).rank + (rank - team.rank) * team.stride;
  });
}

ncclResult_t ncclLsaBarrierCreateRequirement(ncclTeam team, int barriers,
                                             ncclLsaBarrierHandle* handle,
                                             ncclDevResourceRequirements* requirement) {
  return guarded(__func__, [&] {
    required(handle, "outHandle").nBarriers = barriers;
    required(requirement, "outReq") =
        requirement_of(barrier_bytes(team, barriers), &handle->bufHandle);
    return ncclSuccess;
  });
}

// A slot of 16 bytes carries 8 of data.
int ncclLLA2ACalcSlots(int elements, int element_bytes) {
  return elements * arch::divide_up(element_bytes, 8);
}

// Each block has a slot for its epoch, and two sets that take turns.
ncclResult_t ncclLLA2ACreateRequirement(int blocks, int slots, ncclLLA2AHandle* handle,
                                        ncclDevResourceRequirements* requirement) {
  return guarded(__func__, [&] {
    required(handle, "outHandle").nSlots = slots;
    required(requirement, "outReq") =
        requirement_of(std::size_t{16} * blocks * (1 + 2 * slots), &handle->bufHandle);
    return ncclSuccess;
  });
}

SUNDOG_PROFILED(ncclCommQueryProperties);
SUNDOG_PROFILED(ncclDevCommCreate);
SUNDOG_PROFILED(ncclDevCommDestroy);
SUNDOG_PROFILED(ncclTeamWorld);
SUNDOG_PROFILED(ncclTeamLsa);
SUNDOG_PROFILED(ncclTeamRail);
SUNDOG_PROFILED(ncclTeamCft);
SUNDOG_PROFILED(ncclTeamCftMultimem);
SUNDOG_PROFILED(ncclTeamRankToWorld);
SUNDOG_PROFILED(ncclTeamRankToLsa);
SUNDOG_PROFILED(ncclLsaBarrierCreateRequirement);
SUNDOG_PROFILED(ncclLLA2ACalcSlots);
SUNDOG_PROFILED(ncclLLA2ACreateRequirement);
