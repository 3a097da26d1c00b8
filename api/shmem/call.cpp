#include "shmem/call.h"

#include <cstring>

#include "runtime/lifetime.h"
#include "runtime/lock.h"
#include "runtime/start.h"
#include "shmem/environment.h"

namespace sundog::openshmem {
namespace {

constexpr int kFailed = 1;

int contexts_for(const Call::NewTeam& result) {
  const bool is_given = result.config != nullptr && (result.mask & SHMEM_TEAM_NUM_CONTEXTS) != 0;
  return is_given ? result.config->num_contexts : 0;
}

runtime::Contexts::Handle handle_of(shmem_ctx_t context) { return arch::address_of(context); }

}  // namespace

template <class T>
T& Call::output(T* address, const char* what) const noexcept {
  if (address != nullptr) return *address;
  end_with(Error(Cause::kArgument, fmt::format("the address for {} is null; pass one", what)));
}

// Set-up

int Call::start(int requested, int* provided) const noexcept {
  runtime::start_job(current_job, name(), [&] {
    if (requested < SHMEM_THREAD_SINGLE || requested > SHMEM_THREAD_MULTIPLE) {
      fail(Cause::kArgument, "{} is not a thread level; pass one of the SHMEM_THREAD_ constants",
           requested);
    }
    const Environment environment;
    World::Options options = runtime::join(*boot::find_launcher(), environment.settings);
    if (options.pe == 0) environment.announce();
    return std::make_unique<Job>(std::move(options), environment.heap_limit, requested);
  });
  if (provided != nullptr) *provided = current_job->thread_level();
  return 0;
}

// Programs that start this way never finalize. Their exit does what is needed.
void Call::start_once() const noexcept {
  if (current_job == nullptr) start(SHMEM_THREAD_SINGLE, nullptr);
}

void Call::stop() const noexcept { runtime::stop_job(current_job, name()); }

void Call::query_thread(int* provided) const noexcept {
  output(provided, "the level") = with_own_job([](Job& job) { return job.thread_level(); });
}

void Call::query_initialized(int* initialized) const noexcept {
  output(initialized, "the answer") = current_job != nullptr ? 1 : 0;
}

void Call::get_version(int* major_version, int* minor_version) const noexcept {
  output(major_version, "the major version") = SHMEM_MAJOR_VERSION;
  output(minor_version, "the minor version") = SHMEM_MINOR_VERSION;
}

void Call::get_name(char* name) const noexcept {
  std::memcpy(&output(name, "the name"), SHMEM_VENDOR_STRING, sizeof SHMEM_VENDOR_STRING);
}

// Teams

int Call::split_strided(int parent, int start, int stride, int size,
                        NewTeam result) const noexcept {
  shmem_team_t& team = output(result.team, "the new team");
  int handle = shmem::kInvalidTeam;
  const int status = split(parent, {&handle}, [&](runtime::Teams& teams) {
    handle = teams.split_strided(parent, start, stride, size, contexts_for(result));
  });
  team = team_of(handle);
  return status;
}

int Call::split_2d(int parent, int xrange, NewTeam row, NewTeam column) const noexcept {
  shmem_team_t& row_team = output(row.team, "the x-axis team");
  shmem_team_t& column_team = output(column.team, "the y-axis team");
  runtime::Teams::Axes axes{};
  const int status = split(parent, {&axes.row, &axes.column}, [&](runtime::Teams& teams) {
    axes = teams.split_2d(parent, xrange, contexts_for(row), contexts_for(column));
  });
  row_team = team_of(axes.row);
  column_team = team_of(axes.column);
  return status;
}

int Call::get_config(int team, long mask, shmem_team_config_t* config) const noexcept {
  return with_own_job([&](Job& job) {
    if (team == shmem::kInvalidTeam) return kFailed;
    const int contexts = job.teams().contexts_of(team);
    if (mask & SHMEM_TEAM_NUM_CONTEXTS) output(config, "the configuration").num_contexts = contexts;
    return 0;
  });
}

void Call::destroy_team(int team) const noexcept {
  with_own_job([&](Job& job) {
    job.teams().destroy(team);
    job.contexts().destroy_all_of(team);
  });
}

runtime::ActiveSets::Lease Call::active_set(int start, int log_stride, int size,
                                            const long* sync) const noexcept {
  return with_own_job([&](Job& job) { return job.team_of({start, log_stride, size}, sync); });
}

std::size_t Call::count(int elements) const noexcept {
  if (elements >= 0) return elements;
  end_with(Error(Cause::kArgument, fmt::format("nreduce is {}; pass 0 or more", elements)));
}

// Contexts. Their options promise less use of a context, which saves nothing here.

int Call::create_context(int team, long options, shmem_ctx_t* context) const noexcept {
  output(context, "the new context") = SHMEM_CTX_INVALID;
  return with_own_job([&](Job& job) {
    if (job.teams().size_of(team) < 0) return kFailed;
    if (options & ~(SHMEM_CTX_SERIALIZED | SHMEM_CTX_PRIVATE | SHMEM_CTX_NOSTORE)) {
      warn(fmt::format("options {:#x} are unknown; pass 0 or SHMEM_CTX_ constants", options));
      return kFailed;
    }
    if (const auto created = job.contexts().create(team)) {
      *context = reinterpret_cast<shmem_ctx_t>(*created);
      return 0;
    }
    warn(fmt::format("this PE has {} contexts already, which is the limit; destroy some first",
                     runtime::Contexts::kCapacity));
    return kFailed;
  });
}

void Call::destroy_context(shmem_ctx_t context) const noexcept {
  quiet();
  if (context == SHMEM_CTX_INVALID) return;
  with_own_job([&](Job& job) { job.contexts().destroy(handle_of(context)); });
}

int Call::get_team(shmem_ctx_t context, shmem_team_t* team) const noexcept {
  output(team, "the team") = SHMEM_TEAM_INVALID;
  if (context == SHMEM_CTX_INVALID) return kFailed;
  *team =
      team_of(with_own_job([&](Job& job) { return job.contexts().team_of(handle_of(context)); }));
  return 0;
}

void Call::check(shmem_ctx_t context) const noexcept {
  with_own_job([&](Job& job) {
    if (context != SHMEM_CTX_INVALID) job.contexts().team_of(handle_of(context));
  });
}

int Call::translate_rank(shmem_ctx_t context, int rank) const noexcept {
  return quickly([&](runtime::Job& job) {
    const int handle = static_cast<Job&>(job).contexts().team_of(handle_of(context));
    const Team& team = job.teams().at(handle);
    if (rank >= 0 && rank < team.size()) return team.pe_of(rank);
    fail(Cause::kArgument,
         "PE {} is out of range; a context counts PEs in its team, so pass one from 0 to {}", rank,
         team.size() - 1);
  });
}

// Locks

void Call::set_lock(long* lock) const noexcept {
  with_own_job([&](Job& job) { runtime::Lock(*this, job.world(), lock).acquire(); });
}

int Call::test_lock(long* lock) const noexcept {
  return with_own_job(
      [&](Job& job) { return runtime::Lock(*this, job.world(), lock).try_acquire() ? 0 : 1; });
}

void Call::clear_lock(long* lock) const noexcept {
  with_own_job([&](Job& job) { runtime::Lock(*this, job.world(), lock).release(); });
}

}  // namespace sundog::openshmem
