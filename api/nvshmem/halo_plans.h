// A job's halo plans. An id is never used twice, so a stale or made-up one is an error and not a
// crash.
#pragma once

#include <map>
#include <mutex>

#include "halo/plan.h"

namespace sundog::nvshmem {

class HaloPlans {
 public:
  struct Entry {
    Entry(shmem::Job& job, int handle, const halo::Grid& grid, bool is_on_gpu)
        : team(handle), plan(job, job.teams().at(handle), grid, is_on_gpu) {}

    int team;
    halo::Plan plan;
  };

  std::uint64_t add(std::unique_ptr<Entry> entry) {
    static std::atomic<std::uint64_t> ids = 0;  // also over the jobs of a process
    const std::lock_guard lock(mutex_);
    return entries_.emplace(++ids, std::move(entry)).first->first;
  }

  Entry& at(std::uint64_t id) {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(id);
    if (found != entries_.end()) return *found->second;
    fail(Cause::kArgument, "the halo plan was destroyed, or never made; make a new one");
  }

  void remove(std::uint64_t id) {
    const std::lock_guard lock(mutex_);
    entries_.erase(id);
  }

 private:
  std::mutex mutex_;
  std::map<std::uint64_t, std::unique_ptr<Entry>> entries_;
};

}  // namespace sundog::nvshmem
