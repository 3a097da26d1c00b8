// The protocol of GPU groups, run by CPU threads: flags in the data, pushed messages and channels.
#include <gtest/gtest.h>

#include <barrier>
#include <numeric>

#include "exchange.h"
#include "pes.h"
#include "sundog/coll/run.h"

namespace sundog::test {
namespace {

using coll::Algorithm;
using coll::Kind;

// It has a CPU's copy and reduce loops, which do not share work. Packets need neither, but a direct
// collective takes blocks of one thread.
struct Block : arch::Cpu {
  static constexpr bool kFlagInData = true;
  static constexpr std::size_t kMaxTile = 256;

  unsigned index;
  unsigned threads;
  std::barrier<>* barrier;
  bool reads_slowly;

  unsigned rank() const { return index; }
  unsigned size() const { return threads; }
  void sync() const { barrier->arrive_and_wait(); }
  void sync_or_end() const { sync(); }
  // This comes between the headers and the data.
  void converge() const {
    if (reads_slowly) fall_behind();
  }
};

// One PE's part in a fresh team of all, whose scratch is laid out as on a GPU.
class Gpu {
 public:
  Gpu(World& world, bool pushes) : cpu_(world.cpu()), bench_(world) {
    cpu_.crowded = true;
    std::vector<int> ranks(world.size());
    std::iota(ranks.rbegin(), ranks.rend(), 0);
    team_ = world.team().split(ranks);
    view_ = team_->view();
    coll::set_pushing(view_, pushes);
  }

  const coll::TeamView& view() const { return view_; }
  void read_slowly() { reads_slowly_ = true; }

  void check(const Exchange& exchange, const std::function<void(const coll::Call&)>& run) {
    bench_.check(view_, exchange, run);
  }

  void launch_packets(const coll::Call& call, unsigned threads) const {
    launch_block(threads,
                 [&](const Block& block) { coll::run_packets(block, view_, call, ByteSum()); });
  }

  void launch_channels(const coll::Call& call, unsigned channels) const {
    in_parallel(static_cast<int>(channels), [&](unsigned channel) {
      launch_block(1, [&](const Block& block) {
        coll::run_direct(block, view_, call, call.reduction, {channel, channels});
      });
    });
  }

 private:
  void launch_block(unsigned threads, const std::function<void(const Block&)>& kernel) const {
    std::barrier<> barrier(threads);
    in_parallel(static_cast<int>(threads), [&](unsigned index) {
      kernel({cpu_, index, threads, &barrier, reads_slowly_});
    });
  }

  arch::Cpu cpu_;
  Bench bench_;
  std::unique_ptr<Team> team_;
  coll::TeamView view_;
  bool reads_slowly_ = false;
};

class GpuProtocol : public testing::TestWithParam<bool> {
 protected:
  static void on_each_gpu(int pes, const std::function<void(Gpu&)>& body) {
    run_pes(pes, [&](World& world) {
      Gpu gpu(world, /*pushes=*/GetParam());
      body(gpu);
    });
  }

  // A block with more threads than there are PEs has some that poll data before any header came.
  static void check_with_late_pe(Gpu& gpu, std::size_t count) {
    gpu.check({Kind::kAllreduce, count}, [&](const coll::Call& call) {
      if (gpu.view().rank == 0) fall_behind();
      gpu.launch_packets(call, gpu.view().size + 1);
    });
  }
};

// Five PEs are more than a thread polls at once.
TEST_P(GpuProtocol, PacketsDeliverOddSizes) {
  for (const auto& shape : {std::pair(1, 2), {2, 3}, {5, 1}}) {
    on_each_gpu(shape.first, [&](Gpu& gpu) {
      for (const Exchange& exchange : every_exchange({0, 1, 12, 64, 203})) {
        gpu.check(exchange,
                  [&](const coll::Call& call) { gpu.launch_packets(call, shape.second); });
      }
    });
  }
}

TEST_P(GpuProtocol, ALongMessageTakesSeveralRounds) {
  on_each_gpu(3, [](Gpu& gpu) {
    const std::size_t capacity = coll::part_capacity(gpu.view(), 1, coll::Packets::kExpansion);
    for (const Exchange& exchange : every_exchange({capacity + 5})) {
      gpu.check(exchange, [&](const coll::Call& call) { gpu.launch_packets(call, 2); });
    }
  });
}

TEST_P(GpuProtocol, AMailboxOutlastsASlowReader) {
  on_each_gpu(3, [](Gpu& gpu) {
    if (gpu.view().rank == 1) gpu.read_slowly();
    for (const Exchange& exchange : every_exchange({9, 100})) {
      gpu.check(exchange, [&](const coll::Call& call) { gpu.launch_packets(call, 2); });
    }
  });
}

TEST_P(GpuProtocol, FreshScratchIsNotTakenForFlagZero) {
  on_each_gpu(2, [](Gpu& gpu) {
    // Each message is the longest so far, and so reaches packets that no call has written.
    for (std::size_t call = 1; call <= 44; call++) check_with_late_pe(gpu, 32 * call);
  });
}

TEST_P(GpuProtocol, OldPacketsAreNotTakenWhenTheirFlagComesRound) {
  on_each_gpu(2, [](Gpu& gpu) {
    skip_to_flag(gpu.view(), 2);
    for (int lap = 0; lap < 2; lap++) {
      for (int flag = 3; flag <= 4; flag++) check_with_late_pe(gpu, 1000);
      skip_to_flag(gpu.view(), 0U - 4);
      for (int flag = -3; flag <= 2; flag++) check_with_late_pe(gpu, 1);
    }
  });
}

// Calls of different sizes use different numbers of channels, whose clocks thus drift apart.
TEST_P(GpuProtocol, ChannelsShareADirectCollective) {
  on_each_gpu(3, [](Gpu& gpu) {
    unsigned turn = 0;
    for (const Exchange& exchange : every_exchange({1, 300, 2049})) {
      const unsigned channels = turn++ % 3 + 1;
      gpu.check(exchange, [&](const coll::Call& call) {
        if (coll::select(call, gpu.view(), 0).algorithm == Algorithm::kPackets) {
          return gpu.launch_packets(call, 1);
        }
        gpu.launch_channels(call, channels);
      });
    }
  });
}

INSTANTIATE_TEST_SUITE_P(, GpuProtocol, testing::Bool(),
                         [](const auto& layout) { return layout.param ? "Pushed" : "Pulled"; });

}  // namespace
}  // namespace sundog::test
