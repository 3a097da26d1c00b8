// The C API of halo plans.
#include <cmath>
#include <numeric>

#include "api/nvshmem/job.h"
#include "sundog.h"

using namespace sundog;
using namespace sundog::nvshmem;

namespace {

using halo::Part;

thread_local std::string latest_error;

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) fail(Cause::kArgument, "`{}` is null; pass its address", name);
  return *pointer;
}

template <class Body>
int call(const CallInfo& info, bool returns_errors, Body body) {
  const CallScope scope(info);
  return host_call(info.name).guarded([&](shmem::Job& job) {
    try {
      body(job);
      return 0;
    } catch (const Error& error) {
      if (!returns_errors) throw;
      latest_error = fmt::format("PE {}: {}", job.world().pe(), error.what());
      return 1;
    }
  });
}

template <class Body>
int with_plan(const CallInfo& info, const sundog_halo_t* handle, Body body) {
  return call(info, handle != nullptr && handle->returns_errors != 0, [&](shmem::Job& job) {
    body(job, current_job->halo_plans().at(required(handle, "halo").id));
  });
}

int run(const char* name, const sundog_halo_t* handle, Part part, void* const* fields,
        Stream stream = {}, const void* return_address = __builtin_return_address(0)) {
  const CallSite site = stream ? CallSite::of_queueing(return_address) : CallSite{return_address};
  return with_plan(
      {.name = name, .site = site}, handle,
      [&](shmem::Job& /*job*/, HaloPlans::Entry& entry) { entry.plan.run(part, fields, stream); });
}

// In the order of ranks, so that every PE gets the same bits.
template <class Combine>
int reduce(const char* name, const sundog_halo_t* handle, double* value, Combine combine) {
  return with_plan({name}, handle, [&](shmem::Job& job, const HaloPlans::Entry& entry) {
    const double own = required(value, "value");
    std::vector<double> all;
    shmem::observed(job, entry.team, /*changes_heap=*/false,
                    [&] { all = job.teams().at(entry.team).allgather(own); });
    *value = std::accumulate(all.begin() + 1, all.end(), all[0], combine);
  });
}

halo::Grid grid_of(const sundog_halo_config_t& config) {
  halo::Grid grid;
  grid.dims = config.dims >= 1 && config.dims <= halo::kAxes ? config.dims : 0;
  grid.has_corners = config.corners != 0;
  grid.element_bytes = config.element_bytes;
  grid.fields = config.fields != 0 ? config.fields : 1;
  for (int i = 0; halo::Grid::Axis & axis : std::span(grid.axes).last(grid.dims)) {
    axis = {config.cells[i],
            config.pes[i],
            {},
            {config.width[i][0], config.width[i][1]},
            config.periodic[i] != 0};
    if (config.blocks[i] != nullptr) {
      if (axis.pes < 1)
        fail(Cause::kArgument, "axis {} has `blocks`, and {} PEs; set `pes` to their number", i,
             axis.pes);
      axis.blocks.assign(config.blocks[i], config.blocks[i] + axis.pes);
    }
    i++;
  }
  return grid;
}

sundog_halo_t describe(const halo::Plan& plan, int rank) {
  const halo::Decomposition& all = plan.decomposition();
  const halo::Block block = all.block_of(rank);
  sundog_halo_t result{};
  result.dims = all.grid().dims;
  for (int i = 0; i < halo::kAxes; i++) {
    const int axis = (i + halo::kAxes - result.dims) % halo::kAxes;  // the unused ones go last
    result.pes[i] = all.grid().axes[axis].pes;
    result.coordinates[i] = block.coordinates[axis];
    result.first[i] = block.first[axis];
    result.cells[i] = block.cells[axis];
    result.shape[i] = block.shape[axis];
    result.origin = result.origin * block.shape[axis] + all.grid().axes[axis].widths[0];
  }
  result.field_bytes = all.bytes_of(block);
  result.max_field_bytes = all.largest_field_bytes();
  result.view = plan.view_on_gpu();
  return result;
}

void prepare_memory(const shmem::Job& job, int memory) {
  if (memory < SUNDOG_HALO_DEFAULT || memory > SUNDOG_HALO_GPU) {
    fail(Cause::kArgument, "`memory` is {}; pass SUNDOG_HALO_DEFAULT, _HOST or _GPU", memory);
  }
  if (memory == SUNDOG_HALO_GPU && job.world().gpu() == nullptr && !cuda::has_context())
    cuda::choose_gpu(0);
}

bool is_for_gpu(shmem::Job& job, int team, int memory) {
  if (team == shmem::kWorld) job.place_heap(false);
  if (memory != SUNDOG_HALO_DEFAULT) return memory == SUNDOG_HALO_GPU;
  return job.world().gpu() != nullptr || (!current_job->has_heap() && cuda::has_context());
}

}  // namespace

int sundog_halo_create(nvshmem_team_t team, const sundog_halo_config_t* config,
                       sundog_halo_t* halo) {
  return call({__func__}, config != nullptr && config->returns_errors != 0, [&](shmem::Job& job) {
    Team& members = job.teams().at(team);
    halo::Grid grid;
    halo::refuse_together(members, [&] {
      required(halo, "halo") = {};
      halo->returns_errors = required(config, "config").returns_errors;
      grid = grid_of(*config);
      prepare_memory(job, config->memory);
    });
    const bool is_on_gpu = is_for_gpu(job, team, config->memory);
    std::unique_ptr<HaloPlans::Entry> entry;
    shmem::observed(job, team, /*changes_heap=*/false, [&] {
      entry = std::make_unique<HaloPlans::Entry>(job, team, grid, is_on_gpu);
    });
    *halo = describe(entry->plan, members.rank());
    halo->id = current_job->halo_plans().add(std::move(entry));
    halo->returns_errors = config->returns_errors;
  });
}

int sundog_halo_destroy(const sundog_halo_t* halo) {
  return with_plan({__func__}, halo, [&](shmem::Job& job, const HaloPlans::Entry& entry) {
    shmem::observed(job, entry.team, /*changes_heap=*/false,
                    [&] { entry.plan.finish(job.teams().at(entry.team)); });
    current_job->halo_plans().remove(halo->id);
  });
}

int sundog_halo_sum(const sundog_halo_t* halo, double* value) {
  return reduce(__func__, halo, value, std::plus());
}

// A residual that is not a number must not pass for a small one.
int sundog_halo_max(const sundog_halo_t* halo, double* value) {
  return reduce(__func__, halo, value,
                [](double a, double b) { return a > b || std::isnan(a) ? a : b; });
}

int sundog_halo_neighbour(const sundog_halo_t* halo, const int* offset, int* rank) {
  return with_plan({__func__}, halo, [&](shmem::Job& job, const HaloPlans::Entry& entry) {
    const halo::Decomposition& all = entry.plan.decomposition();
    halo::PerAxis<int> steps{};
    std::copy_n(&required(offset, "offset"), all.grid().dims, steps.end() - all.grid().dims);
    required(rank, "rank") = all.neighbour_of(job.teams().rank_in(entry.team), steps);
  });
}

int sundog_halo_exchange(const sundog_halo_t* halo, void* const* fields) {
  return run(__func__, halo, Part::kWhole, fields);
}

int sundog_halo_begin(const sundog_halo_t* halo, void* const* fields) {
  return run(__func__, halo, Part::kBegin, fields);
}

int sundog_halo_end(const sundog_halo_t* halo) { return run(__func__, halo, Part::kEnd, nullptr); }

int sundog_halo_exchange_on_stream(const sundog_halo_t* halo, void* const* fields,
                                   cudaStream_t stream) {
  return run(__func__, halo, Part::kWhole, fields, stream);
}

int sundog_halo_begin_on_stream(const sundog_halo_t* halo, void* const* fields,
                                cudaStream_t stream) {
  return run(__func__, halo, Part::kBegin, fields, stream);
}

int sundog_halo_end_on_stream(const sundog_halo_t* halo, cudaStream_t stream) {
  return run(__func__, halo, Part::kEnd, nullptr, stream);
}

const char* sundog_halo_error() { return latest_error.c_str(); }
