// Making and destroying teams.
#include <random>

#include "api/nvshmem/job.h"
#include "api/nvshmem/refuse.h"
#include "nvshmem.h"
#include "sundog.h"

using namespace sundog;
using namespace sundog::nvshmem;

namespace {

int contexts_in(const nvshmem_team_config_t* config, long mask) {
  return config != nullptr && (mask & NVSHMEM_TEAM_CONFIG_MASK_NUM_CONTEXTS) ? config->num_contexts
                                                                             : 0;
}

}  // namespace

int nvshmem_team_split_strided(nvshmem_team_t parent, int start, int stride, int size,
                               const nvshmem_team_config_t* config, long mask,
                               nvshmem_team_t* team) {
  return host_call(__func__).split(parent, {team}, [&](shmem::Teams& teams) {
    *team = teams.split_strided(parent, start, stride, size, contexts_in(config, mask));
  });
}

int nvshmem_team_split_2d(nvshmem_team_t parent, int xrange, const nvshmem_team_config_t* x_config,
                          long x_mask, nvshmem_team_t* x_team,
                          const nvshmem_team_config_t* y_config, long y_mask,
                          nvshmem_team_t* y_team) {
  return host_call(__func__).split(parent, {x_team, y_team}, [&](shmem::Teams& teams) {
    const auto [row, column] = teams.split_2d(parent, xrange, contexts_in(x_config, x_mask),
                                              contexts_in(y_config, y_mask));
    *x_team = row;
    *y_team = column;
  });
}

int sundog_team_from_pes(int32_t parent, const int* pes, int count, int32_t* team) {
  const std::span list(pes, pes != nullptr && count > 0 ? count : 0);
  return host_call(__func__).split(
      parent, {team}, [&](shmem::Teams& teams) { *team = teams.split_list(parent, list); });
}

int nvshmemx_team_get_uniqueid(nvshmemx_team_uniqueid_t* id) {
  if (id == nullptr) return refuse(__func__, "the id is null; pass the address of one");
  std::random_device source;
  *id = std::uniform_int_distribution<std::uint64_t>(1)(source);
  return NVSHMEMX_SUCCESS;
}

int nvshmemx_team_init(nvshmem_team_t* team, nvshmem_team_config_t* config, long mask, int npes,
                       int my_index) {
  if (team == nullptr || config == nullptr || config->uniqueid == 0) {
    return refuse(
        __func__,
        "there is no team id; put one from nvshmemx_team_get_uniqueid in config->uniqueid, "
        "and pass an address for the team");
  }
  *team = NVSHMEM_TEAM_INVALID;
  return host_call(__func__).request(
      shmem::kInvalidTeam, NVSHMEMX_ERROR_INVALID_VALUE, [&](shmem::Job& job) {
        *team = job.teams().assemble(config->uniqueid, npes, my_index, contexts_in(config, mask));
        return NVSHMEMX_SUCCESS;
      });
}

void nvshmem_team_get_config(nvshmem_team_t team, nvshmem_team_config_t* config) {
  host_call(__func__).with_job([&](shmem::Job& job) {
    if (team != NVSHMEM_TEAM_INVALID) config->num_contexts = job.teams().contexts_of(team);
  });
}

void nvshmem_team_destroy(nvshmem_team_t team) {
  host_call(__func__).with_job([&](shmem::Job& job) { job.teams().destroy(team); });
}
