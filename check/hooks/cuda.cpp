// Streams, events and copies of the CPU target. Each piece of a stream's work is a strand.
#include <map>
#include <mutex>
#include <optional>

#include "base/per_process.h"
#include "check/accesses.h"
#include "check/hooks/kernels.h"
#include "check/modules.h"
#include "check/opaque_sync.h"
#include "sundog/check/calls.h"

// What is known at a place in a stream. The CPU target sees to it that all of `awaited` have run
// before anyone asks.
struct sundog::CudaObserver::Step {
  check::HappensBefore known;
  std::vector<Mark> awaited;  // steps with work, which had not run when this one was queued
  bool is_yet_to_run = false;
};

namespace sundog::check {
namespace {

// Who submitted the work that a thread is running.
struct Submitter {
  const void* return_address;  // null if it was Sundog
  bool is_checked_launch;
  bool is_unchecked;
};
SUNDOG_OF_THREAD const Submitter* submitter = nullptr;
SUNDOG_OF_THREAD bool is_launching_checked = false;

class Streams final : public CudaObserver {
 public:
  Work attribute(Work work) override {
    Submitter who{nullptr, std::exchange(is_launching_checked, false), true};
    with_actor([&](Actor& /*host*/) {
      who.is_unchecked = false;
      if (!who.is_checked_launch) who.return_address = cuda_callers_return_address();
    });
    // A graph's replay attributes its work again, but the first attribution is the inner one.
    return [who, work = std::move(work)] {
      const Submitter* const outer = std::exchange(submitter, &who);
      std::optional<Unseen> unchecked;
      if (who.is_unchecked) unchecked.emplace();
      work();
      submitter = outer;
    };
  }

  void expect_checked_kernel() override { is_launching_checked = true; }

  Mark queue(const Position& place, Work& work) override {
    Mark step = std::make_shared<Step>();
    with_actor([&](Actor& host) { step->known = host.strand.release(); });
    const std::lock_guard lock(lock_);
    if (place.is_default) step->known.join(devices_[place.device].blocking_work);
    for (const Mark& earlier : place.after) follow(*step, earlier);
    if (!work) return step;
    step->is_yet_to_run = true;
    work = [this, step, device = place.device, is_blocking = place.is_blocking,
            inner = std::move(work)] { run(*step, device, is_blocking, inner); };
    return step;
  }

  void await(const Mark& mark) override {
    with_actor([&](Actor& host) {
      const std::lock_guard lock(lock_);
      host.strand.acquire(settled(*mark));
    });
  }

  void await_device(int device) override {
    with_actor([&](Actor& host) {
      const std::lock_guard lock(lock_);
      host.strand.acquire(devices_[device].all_work);
    });
  }

  std::unique_ptr<KernelObserver> begin_kernel() override {
    if (!has_session() || submitter->is_unchecked) return nullptr;
    return submitter->is_checked_launch ? observe_checked_kernel() : observe_opaque_kernel();
  }

  // A copy from pageable memory begins in the caller's own thread.
  void touch(const void* address, std::size_t bytes, bool writes) override {
    with_actor([&](Actor& actor) {
      const void* caller =
          submitter != nullptr ? submitter->return_address : cuda_callers_return_address();
      if (caller != nullptr)
        record_now(actor, address, bytes, writes, caller, "a CUDA copy or fill");
    });
  }

  void use_flag(const Work& write_or_wait) override {
    with_actor([](Actor& stream) {
      if (submitter->return_address != nullptr) expect_opaque_kernels();
      begin_opaque_kernel(stream.strand);
    });
    write_or_wait();
    with_actor([](Actor& stream) { end_opaque_kernel(stream.strand); });
  }

 private:
  // Of what has finished.
  struct Device {
    HappensBefore all_work;
    HappensBefore blocking_work;
  };

  // Steps without work are flattened, so a program that polls a stream builds no chain of them.
  static void follow(Step& step, const Mark& earlier) {
    if (!earlier) return;
    if (earlier->is_yet_to_run) {
      if (std::ranges::count(step.awaited, earlier) == 0) step.awaited.push_back(earlier);
      return;
    }
    step.known.join(earlier->known);
    for (const Mark& awaited : earlier->awaited) follow(step, awaited);
  }

  static const HappensBefore& settled(Step& step) {
    for (const Mark& awaited : step.awaited) step.known.join(awaited->known);
    step.awaited.clear();
    return step.known;
  }

  void run(Step& step, int device, bool is_blocking, const Work& work) {
    std::unique_lock lock(lock_);
    HappensBefore known = settled(step);
    lock.unlock();
    if (has_session()) {
      Numbering numbering(session().supply());
      Actor stream(numbering, Runner::kStream);
      stream.strand.acquire(known);
      Actor* const outer = switch_to(&stream);
      work();
      switch_to(outer);
      known = stream.strand.release();
      numbering.end_all(known);
    } else {
      work();
    }
    lock.lock();
    devices_[device].all_work.join(known);
    if (is_blocking) devices_[device].blocking_work.join(known);
    step.known = std::move(known);
    step.is_yet_to_run = false;
  }

  SpinLock lock_;
  std::map<int, Device> devices_;
};

}  // namespace
}  // namespace sundog::check

sundog::CudaObserver* sundog_check_cuda_observer() {
  return &sundog::per_process<sundog::check::Streams>();
}
