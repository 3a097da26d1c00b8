// Each CUDA thread is a strand. Those of a block inherit what it knew at its last barrier.
#include "check/hooks/kernels.h"

#include <bit>
#include <deque>

#include "check/in_flight_buffers.h"
#include "check/opaque_sync.h"
#include "sundog/check/calls.h"

namespace sundog::check {
namespace {

// What a kernel's blocks share.
struct Kernel {
  HappensBefore at_launch;
  LocalSyncClock finished;
  std::array<LocalSyncClock, 2> grid_barriers;  // in turns, as a team's are
};

class Blocks final : public BlockObserver {
 public:
  Blocks(Kernel& kernel, unsigned threads) : kernel_(kernel), live_(threads) {}

  ~Blocks() override {
    switch_to(outer_);
    end_block();
    numbering_.end_all(finished_);
    kernel_.finished.release(finished_);
  }

  void begin_block() override {
    end_block();
    heritage_ = kernel_.at_launch;
    grid_barriers_passed_ = 0;
  }

  // A thread that never waits ends before the next begins, so most kernels need a single actor.
  void begin_thread(unsigned rank) override {
    if (idle_.empty()) idle_.push_back(&actors_.emplace_back(numbering_, Runner::kKernel));
    Actor& actor = *(live_[rank] = idle_.back());
    idle_.pop_back();
    actor.strand.restart(&heritage_);
    actor.known = actor.known.in(heritage_);  // as the last thread had need of
    actor.unchecked_depth = 0;
    if (!actor.told.empty()) actor.told.clear();
    resume_thread(rank);
  }

  void resume_thread(unsigned rank) override { switch_to(live_[running_ = rank]); }

  // The block's later barriers count it as arrived.
  void end_thread() override {
    Actor& actor = *std::exchange(live_[running_], nullptr);
    switch_to(outer_);
    for (const Span span : Spans(actor.strand.release_news())) ended_.add(span);  // mostly one
    end_in_flight_of(actor);
    idle_.push_back(&actor);
  }

  void open_barrier() override {
    lens.bytes = 0;
    for (Actor* actor : live_) {
      if (actor == nullptr) continue;
      ended_.join(actor->strand.release_news());
      actor->strand.restart(&heritage_);
    }
    heritage_.join(ended_);
    ended_.clear();
  }

  void open_meeting(unsigned first_rank, unsigned lanes) override {
    lens.bytes = 0;
    const auto for_each_lane = [&](auto use) {
      for (unsigned rest = lanes; rest != 0; rest &= rest - 1) {
        use(live_[first_rank + std::countr_zero(rest)]->strand);
      }
    };
    HappensBefore news;
    for_each_lane([&](Strand& strand) { news.join(strand.release_news()); });
    for_each_lane([&](Strand& strand) { strand.acquire(news); });
  }

  void reach_grid_barrier() override {
    lens.bytes = 0;
    kernel_.grid_barriers[grid_barriers_passed_ % 2].release(running_actor->strand.release());
  }

  void leave_grid_barrier() override {
    kernel_.grid_barriers[grid_barriers_passed_++ % 2].draw_into(running_actor->strand);
  }

 private:
  void end_block() {
    finished_.join(heritage_);
    finished_.join(ended_);
    ended_.clear();
  }

  Kernel& kernel_;
  Actor* const outer_ = running_actor;
  Numbering numbering_{session().supply()};
  std::deque<Actor> actors_;
  std::vector<Actor*> idle_;
  std::vector<Actor*> live_;  // by rank
  unsigned running_ = 0;
  unsigned grid_barriers_passed_ = 0;
  HappensBefore heritage_;
  HappensBefore ended_;  // since the last barrier
  HappensBefore finished_;
};

class CheckedKernel final : public KernelObserver {
 public:
  explicit CheckedKernel(Actor& stream) : stream_(stream) {
    kernel_.at_launch = stream.strand.release();
  }
  ~CheckedKernel() override { kernel_.finished.draw_into(stream_.strand); }

  std::unique_ptr<BlockObserver> reside(unsigned block_threads) override {
    return std::make_unique<Blocks>(kernel_, block_threads);
  }

 private:
  Actor& stream_;
  Kernel kernel_;
};

// The linker may give an unchecked kernel the checked copy of an inline function.
class OpaqueBlocks final : public BlockObserver {
  void begin_block() override {}
  void begin_thread(unsigned /*rank*/) override {}
  void resume_thread(unsigned /*rank*/) override {}
  void end_thread() override {}
  void open_barrier() override {}
  void open_meeting(unsigned /*first_rank*/, unsigned /*lanes*/) override {}
  void reach_grid_barrier() override {}
  void leave_grid_barrier() override {}

  const Unseen unchecked_;
};

class OpaqueKernel final : public KernelObserver {
 public:
  OpaqueKernel() {
    with_actor([](Actor& stream) { begin_opaque_kernel(stream.strand); });
  }
  ~OpaqueKernel() override {
    with_actor([](Actor& stream) { end_opaque_kernel(stream.strand); });
  }

  std::unique_ptr<BlockObserver> reside(unsigned /*block_threads*/) override {
    return std::make_unique<OpaqueBlocks>();
  }
};

}  // namespace

std::unique_ptr<KernelObserver> observe_checked_kernel() {
  return std::make_unique<CheckedKernel>(current_actor());
}

std::unique_ptr<KernelObserver> observe_opaque_kernel() { return std::make_unique<OpaqueKernel>(); }

}  // namespace sundog::check
