#include "check/hooks/openshmem_call.h"

#include <numeric>

#include "check/model/strand.h"

namespace sundog::check {
namespace {

// What is known by the number of a context, and by the place of a team. A team's atomicity domain
// is the predefined team that it descends from.
std::array<std::atomic<int>, Route::kContexts> teams_of_contexts;
std::array<std::atomic<std::uint8_t>, shmem::kMaxTeams> domains_of_teams;

// The default context is 0. The invalid one, on which a quiet does nothing, has 1 to itself.
unsigned number_of(shmem_ctx_t context) {
  if (context == SHMEM_CTX_DEFAULT || context == SHMEM_CTX_INVALID) {
    return context == SHMEM_CTX_DEFAULT ? 0 : 1;
  }
  return 2 + arch::address_of(context) % openshmem::Contexts::kCapacity % (Route::kContexts - 2);
}

std::uint8_t domain_of(int team) {
  return team < shmem::kPredefinedTeams ? team : domains_of_teams[shmem::place_of(team)].load();
}

void descend(int parent, const openshmem::ApiCall::NewTeam& child) {
  if (*child.team == SHMEM_TEAM_INVALID) return;
  domains_of_teams[shmem::place_of(openshmem::handle_of(*child.team))] = domain_of(parent);
}

}  // namespace

void ContextCaller::use(shmem_ctx_t context) const {
  origin_.context = number_of(context);
  origin_.domain = domain_of(teams_of_contexts[origin_.context]);
}

int ContextCaller::world_pe(shmem_ctx_t context, int rank) const {
  use(context);
  return ApiCall::world_pe(context, rank);
}

void ContextCaller::check(shmem_ctx_t context) const {
  use(context);
  ApiCall::check(context);
}

int ContextCaller::create_context(int team, long options, shmem_ctx_t* context) const {
  const int status = ApiCall::create_context(team, options, context);
  if (status == 0) teams_of_contexts[number_of(*context)] = team;
  return status;
}

void ContextCaller::destroy_context(shmem_ctx_t context) const {
  use(context);
  check::quiet(origin_);
  ApiCall::destroy_context(context);
}

int ContextCaller::split_strided(int parent, int start, int stride, int size,
                                 NewTeam result) const {
  const int status = ApiCall::split_strided(parent, start, stride, size, result);
  descend(parent, result);
  return status;
}

int ContextCaller::split_2d(int parent, int xrange, NewTeam row, NewTeam column) const {
  const int status = ApiCall::split_2d(parent, xrange, row, column);
  descend(parent, row);
  descend(parent, column);
  return status;
}

// Its contexts go with it.
void ContextCaller::destroy_team(int team) const {
  for (origin_.context = 2; origin_.context < Route::kContexts; origin_.context++) {
    if (teams_of_contexts[origin_.context] == team) check::quiet(origin_);
  }
  ApiCall::destroy_team(team);
}

void ContextCaller::set_lock(long* lock) const {
  ApiCall::set_lock(lock);
  note_locked(lock);
}

int ContextCaller::test_lock(long* lock) const {
  const int is_taken = ApiCall::test_lock(lock);
  if (is_taken == 0) note_locked(lock);
  return is_taken;
}

void ContextCaller::clear_lock(long* lock) const {
  check::quiet(origin_);
  note_unlocking(lock);
  ApiCall::clear_lock(lock);
}

std::size_t CheckedCall::sum_over(int team, std::size_t count) const {
  return with_job([&](shmem::Job& job) {
    const std::vector<std::size_t> counts = job.teams().at(team).allgather(count);
    return std::accumulate(counts.begin(), counts.end(), std::size_t{0});
  });
}

}  // namespace sundog::check
