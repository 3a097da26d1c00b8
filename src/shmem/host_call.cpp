#include "shmem/host_call.h"

#include "base/log.h"

namespace sundog::shmem {

void HostCall::fail_without_job() const {
  fail(Cause::kUsage, "the library is not running; call this between {0}_init and {0}_finalize",
       face_ == Face::kNvshmem ? "nvshmem" : "shmem");
}

void HostCall::explain(int team, const Refusal& refusal) const {
  if (job_->teams().rank_in(team) <= 0) warn(refusal.what());
}

void HostCall::end_with(const std::exception& error) const noexcept {
  end_with_error(job_ != nullptr ? &job_->world() : nullptr, call_, error);
}

void HostCall::warn(std::string_view reason) const {
  const std::string prefix = job_ != nullptr ? fmt::format("PE {}: ", job_->world().pe()) : "";
  say(fmt::format("{}{}: {}", prefix, call_, reason));
}

int HostCall::split(int parent, std::initializer_list<int*> results,
                    const std::function<void(Teams&)>& make) const noexcept {
  return request(parent, 1, [&](Job& job) {
    for (int* result : results) {
      if (result == nullptr)
        fail(Cause::kArgument, "the new team's address is null; pass that of a handle");
      *result = kInvalidTeam;
    }
    if (parent == kInvalidTeam) return 1;
    observed(job, parent, /*changes_heap=*/false, [&] { make(job.teams()); });
    return 0;
  });
}

bool HostCall::is_accessible(const void* address, int pe) const noexcept {
  return guarded(
      [&](Job& job) { return job.find_segment(address, 1) != nullptr && job.slot_map().has(pe); });
}

void* HostCall::pointer(const void* address, int pe) const noexcept {
  if (!is_accessible(address, pe)) return nullptr;
  if (pe == job_->world().pe()) return const_cast<void*>(address);
  const int slot = job_->slot_map().slot_of(job_->world().cpu(), pe);
  return slot != rma::kRemote ? job_->find_segment(address, 1)->in(slot, address) : nullptr;
}

int HostCall::team_my_pe(int team) const noexcept {
  return guarded([&](Job& job) { return job.teams().rank_in(team); });
}

int HostCall::team_n_pes(int team) const noexcept {
  return guarded([&](Job& job) { return job.teams().size_of(team); });
}

int HostCall::translate(int from, int rank, int to) const noexcept {
  return guarded([&](Job& job) { return job.teams().translate(from, rank, to); });
}

void HostCall::global_exit(int status) const noexcept { end_job(job().world(), status); }

}  // namespace sundog::shmem
