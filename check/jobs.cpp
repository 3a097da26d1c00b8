#include "check/jobs.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "check/counter_rechecks.h"
#include "check/in_flight_buffers.h"
#include "check/modules.h"
#include "check/opaque_sync.h"
#include "cuda/cuda.h"
#include "shmem/job.h"
#include "shmem/observer.h"
#include "sundog/check/calls.h"

namespace sundog::check {
namespace {

constexpr int kStatusOfARace = 66;  // as ThreadSanitizer's

std::atomic<shmem::Job*> running_nvshmem_job;
std::atomic<int> unchecked_units;

// The checker hears of a call only if it comes first in the search for the call's name.
void require_first_place() {
  for (const char* name : {"nvshmem_quiet", "pshmem_quiet", "pthread_create"}) {
    const std::string file = file_offset_of(dlsym(RTLD_DEFAULT, name)).file;
    if (file == file_offset_of(&unchecked_units).file) continue;
    fail(Cause::kUsage,
         "some of the program was built with --check, but {} comes from {}; link the executable "
         "with --check too, and preload nothing that has this name",
         name, file);
  }
}

void open_session(World& world) {
  survey_modules();
  current_session = new Session(world);
  // A child is no PE, and has its own copy of the global variables.
  pthread_atfork(nullptr, nullptr, [] {
    current_session = nullptr;
    window_count = 0;
    lens.bytes = 0;
  });
}

class JobObserver final : public shmem::Observer {
  void admit(shmem::Job& job) override {
    World& world = job.world();
    if (world.domains().spans()) {
      fail(Cause::kUsage,
           "this job spans {} nodes, but --check needs memory that all PEs share; run it on one",
           world.domains().domains());
    }
    require_first_place();
    const std::vector<std::uint64_t> ids =
        world.team().allgather(has_session() ? session().id() : 0);
    const bool is_alike =
        !has_session() || (session().pe() == world.pe() && session().pes() == world.size());
    if (!world.team().all(is_alike && std::ranges::count(ids, ids[0]) == world.size())) {
      fail(Cause::kUsage,
           "--check needs all of a process's jobs to have the same PEs, in the same order; check "
           "one job at a time");
    }
    if (!has_session()) open_session(world);
  }

  void watch(shmem::Job& job, const rma::SegmentView& memory, bool is_heap) override {
    if (job.world().gpu() != nullptr && !cuda::is_cpu_target()) {
      fail(Cause::kUsage,
           "the program uses a real GPU, whose work --check cannot see; build all of its CUDA code "
           "with --check or --target cpu");
    }
    add_region(job, memory, is_heap);
    if (!job.world().team().all(unchecked_units == 0)) expect_opaque_kernels();
  }

  void start(shmem::Job& job, shmem::Face face) override {
    if (face == shmem::Face::kNvshmem) running_nvshmem_job = &job;
  }

  void finish(shmem::Job& job) override {
    with_actor([](Actor& actor) {
      review_waits(nullptr);
      actor.strand.quiet(0);
      actor.strand.quiet_others();
      end_in_flight_known_to(actor.strand);
    });
    remove_regions_of(job);
    if (running_nvshmem_job == &job) running_nvshmem_job = nullptr;
  }

  void surround(shmem::Job& job, int team, bool changes_heap,
                const std::function<void()>& meet) override {
    Origin origin{changes_heap ? "barrier" : "sync", nullptr, &job};
    if (changes_heap) origin.traits = 1U << static_cast<int>(shmem::Trait::kIncludesQuiet);
    enter(origin, {team});
    try {
      (Unseen(), meet());
    } catch (const Refusal&) {
      leave(origin, {team});  // they have met all the same
      throw;
    }
    leave(origin, {team});
  }

  void name(const void* block, std::size_t bytes, const char* call) override {
    add_block({static_cast<const char*>(block), bytes, call, programs_return_address()});
  }
};

// A launcher ends the job at its first failure, so only the last PE to leave fails for a race. By
// then the others have finished their output.
int final_status(int status) {
  static std::atomic<bool> has_left;
  if (!has_session() || getpid() != session().process() || has_left.exchange(true)) return status;
  SharedState& shared_state = session().shared_state();
  if (++shared_state.exits != session().pes() || shared_state.races == 0) return status;
  const unsigned races = shared_state.races;
  say(races == 1 ? "--check found 1 race" : fmt::format("--check found {} races", races));
  return status != 0 ? status : kStatusOfARace;
}

[[noreturn]] void exit_at_once(int status) {
  for (;;) syscall(SYS_exit_group, status);
}

// A handler that is registered this early runs after the program's, and after all destructors.
[[gnu::constructor]] void observe_jobs() {
  shmem::observer = new JobObserver;
  on_exit(
      [](int status, void* /*unused*/) {
        fcloseall();
        if (const int final = final_status(status); final != status) exit_at_once(final);
      },
      nullptr);
}

}  // namespace

shmem::Job* nvshmem_job() { return running_nvshmem_job; }

bool is_for_gpu(const Region& region) {
  return region.job != nullptr && region.job == nvshmem_job() &&
         region.job->world().settings().heap != HeapKind::kHost;
}

void add_unit() { unchecked_units++; }

void add_checked_unit() { unchecked_units--; }

Origin called_here(const char* call) { return {call, __builtin_return_address(0), nvshmem_job()}; }

}  // namespace sundog::check

void _exit(int status) { sundog::check::exit_at_once(sundog::check::final_status(status)); }
void _Exit(int status) noexcept { _exit(status); }
