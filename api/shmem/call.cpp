#include "api/shmem/call.h"

#include <cstring>

#include "api/shmem/environment.h"
#include "api/shmem/lock.h"
#include "shmem/lifetime.h"

namespace sundog::openshmem {
namespace {

constexpr int kFailed = 1;

int contexts_for(const ApiCall::NewTeam& result) {
  const bool is_given = result.config != nullptr && (result.mask & SHMEM_TEAM_NUM_CONTEXTS) != 0;
  return is_given ? result.config->num_contexts : 0;
}

Contexts::Handle handle_of(shmem_ctx_t context) { return arch::address_of(context); }

}  // namespace

template <class T>
T& ApiCall::output(T* address, const char* what) const noexcept {
  if (address != nullptr) return *address;
  end_with(Error(Cause::kArgument, fmt::format("the address for {} is null; pass one", what)));
}

// Set-up

int ApiCall::start(int requested, int* provided) const noexcept {
  shmem::start_job(current_job, name(), [&] {
    if (requested < SHMEM_THREAD_SINGLE || requested > SHMEM_THREAD_MULTIPLE) {
      fail(Cause::kArgument, "{} is not a thread level; pass one of the SHMEM_THREAD_ constants",
           requested);
    }
    const Environment environment;
    host::move_globals_to_file();  // before the job starts threads, which would have to be stopped
    World::Options options = shmem::join(*bootstrap::find_launcher(), environment.settings);
    if (options.pe == 0) environment.announce();
    return std::make_unique<Job>(std::move(options), environment.heap_limit, requested);
  });
  if (provided != nullptr) *provided = current_job->thread_level();
  return 0;
}

// Programs that start this way never finalize. Their exit does what is needed.
void ApiCall::start_once() const noexcept {
  if (current_job == nullptr) start(SHMEM_THREAD_SINGLE, nullptr);
}

void ApiCall::stop() const noexcept { shmem::stop_job(current_job, name()); }

void ApiCall::query_thread(int* provided) const noexcept {
  output(provided, "the level") = with_own_job([](Job& job) { return job.thread_level(); });
}

void ApiCall::query_initialized(int* initialized) const noexcept {
  output(initialized, "the answer") = current_job != nullptr ? 1 : 0;
}

void ApiCall::get_version(int* major_version, int* minor_version) const noexcept {
  output(major_version, "the major version") = SHMEM_MAJOR_VERSION;
  output(minor_version, "the minor version") = SHMEM_MINOR_VERSION;
}

void ApiCall::get_name(char* name) const noexcept {
  std::memcpy(&output(name, "the name"), SHMEM_VENDOR_STRING, sizeof SHMEM_VENDOR_STRING);
}

// Teams

int ApiCall::split_strided(int parent, int start, int stride, int size,
                           NewTeam result) const noexcept {
  shmem_team_t& team = output(result.team, "the new team");
  int handle = shmem::kInvalidTeam;
  const int status = split(parent, {&handle}, [&](shmem::Teams& teams) {
    handle = teams.split_strided(parent, start, stride, size, contexts_for(result));
  });
  team = team_of(handle);
  return status;
}

int ApiCall::split_2d(int parent, int xrange, NewTeam row, NewTeam column) const noexcept {
  shmem_team_t& row_team = output(row.team, "the x-axis team");
  shmem_team_t& column_team = output(column.team, "the y-axis team");
  shmem::Teams::Axes axes{};
  const int status = split(parent, {&axes.row, &axes.column}, [&](shmem::Teams& teams) {
    axes = teams.split_2d(parent, xrange, contexts_for(row), contexts_for(column));
  });
  row_team = team_of(axes.row);
  column_team = team_of(axes.column);
  return status;
}

int ApiCall::get_config(int team, long mask, shmem_team_config_t* config) const noexcept {
  return with_own_job([&](Job& job) {
    if (team == shmem::kInvalidTeam) return kFailed;
    const int contexts = job.teams().contexts_of(team);
    if (mask & SHMEM_TEAM_NUM_CONTEXTS) output(config, "the configuration").num_contexts = contexts;
    return 0;
  });
}

void ApiCall::destroy_team(int team) const noexcept {
  with_own_job([&](Job& job) {
    job.teams().destroy(team);
    job.contexts().destroy_all_of(team);
  });
}

ActiveSets::Lease ApiCall::active_set(int start, int log_stride, int size,
                                      const long* sync) const noexcept {
  return with_own_job([&](Job& job) { return job.team_of({start, log_stride, size}, sync); });
}

std::size_t ApiCall::count(int elements) const noexcept {
  if (elements >= 0) return elements;
  end_with(Error(Cause::kArgument, fmt::format("nreduce is {}; pass 0 or more", elements)));
}

// Contexts. Their options promise less use of a context, which saves nothing here.

int ApiCall::create_context(int team, long options, shmem_ctx_t* context) const noexcept {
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
                     Contexts::kCapacity));
    return kFailed;
  });
}

void ApiCall::destroy_context(shmem_ctx_t context) const noexcept {
  quiet();
  if (context == SHMEM_CTX_INVALID) return;
  with_own_job([&](Job& job) { job.contexts().destroy(handle_of(context)); });
}

int ApiCall::get_team(shmem_ctx_t context, shmem_team_t* team) const noexcept {
  output(team, "the team") = SHMEM_TEAM_INVALID;
  if (context == SHMEM_CTX_INVALID) return kFailed;
  *team =
      team_of(with_own_job([&](Job& job) { return job.contexts().team_of(handle_of(context)); }));
  return 0;
}

void ApiCall::check(shmem_ctx_t context) const noexcept {
  with_own_job([&](Job& job) {
    if (context != SHMEM_CTX_INVALID) job.contexts().team_of(handle_of(context));
  });
}

int ApiCall::translate_rank(shmem_ctx_t context, int rank) const noexcept {
  return guarded([&](shmem::Job& job) {
    const int handle = static_cast<Job&>(job).contexts().team_of(handle_of(context));
    const Team& team = job.teams().at(handle);
    if (rank >= 0 && rank < team.size()) return team.pe_of(rank);
    fail(Cause::kArgument,
         "PE {} is out of range; a context counts PEs in its team, so pass one from 0 to {}", rank,
         team.size() - 1);
  });
}

// Locks

void ApiCall::set_lock(long* lock) const noexcept {
  with_own_job([&](Job& job) { Lock(*this, job.world(), lock).acquire(); });
}

int ApiCall::test_lock(long* lock) const noexcept {
  return with_own_job(
      [&](Job& job) { return Lock(*this, job.world(), lock).try_acquire() ? 0 : 1; });
}

void ApiCall::clear_lock(long* lock) const noexcept {
  with_own_job([&](Job& job) { Lock(*this, job.world(), lock).release(); });
}

}  // namespace sundog::openshmem
