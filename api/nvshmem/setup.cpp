// Starting and ending the library.
#include <algorithm>
#include <bit>
#include <vector>

#include <fmt/format.h>

#include "api/nvshmem/environment.h"
#include "api/nvshmem/job.h"
#include "api/nvshmem/refuse.h"
#include "api/nvshmem/shmem_launcher.h"
#include "api/nvshmem/units.h"
#include "cuda/cuda.h"
#include "host/make_world.h"
#include "nvshmem.h"
#include "shmem/lifetime.h"

namespace sundog::nvshmem {
namespace {

constexpr unsigned kWays =
    NVSHMEMX_INIT_WITH_MPI_COMM | NVSHMEMX_INIT_WITH_SHMEM | NVSHMEMX_INIT_WITH_UNIQUEID;

World::Options join(const Environment& environment, unsigned flags,
                    const nvshmemx_init_attr_t* attr) {
  if (std::popcount(flags & kWays) > 1) {
    fail(Cause::kArgument, "flags {:#x} name several ways to start; pass one", flags);
  }
  if (flags & NVSHMEMX_INIT_WITH_UNIQUEID) {
    const nvshmemx_uniqueid_args_t args =
        attr != nullptr ? attr->args.uid_args : nvshmemx_uniqueid_args_t{};
    if (args.id == nullptr || args.myrank < 0 || args.myrank >= args.nranks) {
      fail(Cause::kArgument,
           "the attributes hold no rank in a job; fill them in with "
           "nvshmemx_set_attr_uniqueid_args");
    }
    return {std::bit_cast<bootstrap::UniqueId>(*args.id), args.myrank, args.nranks,
            environment.settings};
  }
  const bool by_shmem = (flags & kWays) == 0
                            ? environment.bootstrap == Environment::Bootstrap::kShmem
                            : (flags & NVSHMEMX_INIT_WITH_SHMEM) != 0;
  const std::shared_ptr<bootstrap::Launcher> launcher =
      (flags & NVSHMEMX_INIT_WITH_MPI_COMM)
          ? bootstrap::mpi_launcher(attr != nullptr ? attr->mpi_comm : nullptr)
      : by_shmem ? shmem_launcher()
                 : bootstrap::find_launcher();
  return shmem::join(*launcher, environment.settings);
}

// How the running job has been asked for. PEs can meet only once by each unique id.
struct Request {
  decltype(bootstrap::UniqueId::bytes) unique_id;
  int pe;
  int size;

  explicit Request(const World::Options& options)
      : unique_id(options.unique_id.bytes), pe(options.pe), size(options.size) {}
  bool operator==(const Request&) const = default;
};

std::vector<Request>& granted_requests() {
  static auto* const requests = new std::vector<Request>;  // outlives the exit handlers
  return *requests;
}

// Collective over the PEs that `options` names. They meet, since equal numbers of PEs and equal
// ranks do not make the same PEs.
void require_same_pes(const World& running, const World::Options& options) {
  if (std::ranges::count(granted_requests(), Request(options)) != 0) return;
  const auto refuse_other_pes = [&] {
    fail(Cause::kUsage,
         "this process is PE {} of {} already, and the call asks for PE {} of {} in another set or "
         "order of PEs; call nvshmem_finalize first, or start with all PEs and split teams from "
         "them",
         running.pe(), running.size(), options.pe, options.size);
  };
  if (options.pe != running.pe() || options.size != running.size()) refuse_other_pes();
  const std::unique_ptr<World> asked = host::make_world(options);
  if (asked->peers().processes != running.peers().processes) refuse_other_pes();
  asked->team().synchronize();
  granted_requests().emplace_back(options);
}

static_assert(sizeof(nvshmemx_init_attr_t) == 144 && sizeof(nvshmem_team_config_t) == 64);

void choose_gpu(const nvshmemx_init_attr_t* attr) {
  if (attr != nullptr && attr->version == NVSHMEM_INIT_ATTR_V2_IDENTIFIER &&
      attr->args.version == NVSHMEM_INIT_ARGS_V2_IDENTIFIER && attr->args.cuda_device_id >= 0) {
    cuda::choose_gpu(attr->args.cuda_device_id);
  }
}

int start(const char* call, unsigned flags, const nvshmemx_init_attr_t* attr) noexcept {
  // A further init that names no PEs only counts as another user of the running job.
  if (current_job != nullptr && (flags & kWays) != 0) {
    host_call(call).with_job(
        [&](shmem::Job& job) { require_same_pes(job.world(), join(Environment(), flags, attr)); });
  }
  shmem::start_job(current_job, call, [&] {
    check_units();
    choose_gpu(attr);
    const Environment environment;
    World::Options options = join(environment, flags, attr);
    if (options.pe == 0) environment.announce();
    granted_requests() = {Request(options)};
    return std::make_unique<Job>(std::move(options), environment.heap_limit);
  });
  return NVSHMEMX_SUCCESS;
}

void stop(const char* call) {
  if (shmem::stop_job(current_job, call)) nvshmemx_buffer_unregister_all();
}

}  // namespace
}  // namespace sundog::nvshmem

using namespace sundog;
using namespace sundog::nvshmem;

void nvshmem_init() { start(__func__, 0, nullptr); }

int nvshmem_init_thread(int /*requested*/, int* provided) {
  if (provided != nullptr) nvshmem_query_thread(provided);
  return start(__func__, 0, nullptr);
}

void nvshmem_query_thread(int* provided) { *provided = NVSHMEM_THREAD_MULTIPLE; }

int nvshmemx_init_attr(unsigned flags, nvshmemx_init_attr_t* attr) {
  return start(__func__, flags, attr);
}

int nvshmemx_hostlib_init_attr(unsigned flags, nvshmemx_init_attr_t* attr) {
  return start(__func__, flags, attr);
}

void nvshmem_finalize() { stop(__func__); }

void nvshmemx_hostlib_finalize() { stop(__func__); }

int nvshmemx_init_status() {
  if (granted_requests().empty()) return NVSHMEM_STATUS_NOT_INITIALIZED;
  return current_job != nullptr && current_job->has_heap() ? NVSHMEM_STATUS_IS_INITIALIZED
                                                           : NVSHMEM_STATUS_IS_BOOTSTRAPPED;
}

// NVIDIA's device library calls these. PyTorch has a copy of that, and must load without using it.
extern "C" {

int nvshmemid_hostlib_init_attr() {
  return refuse(
      "nvshmem_init",
      "this code holds NVIDIA's device library, which cannot run on Sundog; compile it with "
      "Sundog's headers, or for PyTorch's symmetric memory choose the back end CUDA or NCCL",
      NVSHMEMX_ERROR_NOT_SUPPORTED);
}

int nvshmemid_init_status() { return NVSHMEM_STATUS_NOT_INITIALIZED; }

void nvshmemid_hostlib_finalize() {}
}

int nvshmemx_get_uniqueid(nvshmemx_uniqueid_t* id) {
  if (id == nullptr) return refuse(__func__, "the id is null; pass the address of one");
  try {
    *id =
        std::bit_cast<nvshmemx_uniqueid_t>(bootstrap::open_unique_id(Settings::from_environment()));
    return NVSHMEMX_SUCCESS;
  } catch (const std::exception& error) {
    return refuse(__func__, error.what(), NVSHMEMX_ERROR_INTERNAL);
  }
}

int nvshmemx_set_attr_uniqueid_args(int rank, int ranks, const nvshmemx_uniqueid_t* id,
                                    nvshmemx_init_attr_t* attr) {
  if (id == nullptr || attr == nullptr || rank < 0 || rank >= ranks) {
    return refuse(__func__,
                  fmt::format("rank {} of {} with id {} and attributes {} is not possible; "
                              "pass a rank below the count, and two addresses",
                              rank, ranks, fmt::ptr(id), fmt::ptr(attr)));
  }
  attr->args.uid_args = {SUNDOG_LAYOUT(1, nvshmemx_uniqueid_args_t),
                         const_cast<nvshmemx_uniqueid_t*>(id), rank, ranks};
  return NVSHMEMX_SUCCESS;
}

int nvshmemx_set_attr_mpi_comm_args(void* mpi_comm, nvshmemx_init_attr_t* attr) {
  if (attr == nullptr) return refuse(__func__, "the attributes are null; pass the address of some");
  attr->mpi_comm = mpi_comm;
  return NVSHMEMX_SUCCESS;
}
