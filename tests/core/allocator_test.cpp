#include "core/allocator.h"

#include <vector>

#include "property.h"

namespace sundog::test {
namespace {

constexpr std::size_t kGrain = Allocator::kGrain;

std::size_t grains_for(std::size_t bytes) { return (bytes + kGrain - 1) / kGrain; }

// An allocator beside a map of its grains. Each step asserts that the two agree.
class Audit {
 public:
  void take_a_step() {
    const auto choice = pick(0, 9);
    if (choice == 0) {
      extend(pick(1, 40), pick(0, 1) == 1);
    } else if (choice <= 3 && !blocks_.empty()) {
      release(std::next(blocks_.begin(), pick(0, std::ssize(blocks_) - 1))->first);
    } else {
      allocate(pick(1, kGrain << pick(0, 5)), std::size_t{1} << pick(0, 12));
    }
    std::size_t used = 0;
    for (const auto& [offset, bytes] : blocks_) used += bytes;
    RC_ASSERT(allocator_.used() == used);
    RC_ASSERT(allocator_.end() == grains_.size() * kGrain);
    RC_ASSERT(allocator_.tail() == tail());
  }

 private:
  struct Grain {
    bool is_taken = false;
    bool follows_seam = false;
  };

  void extend(std::size_t count, bool seam) {
    allocator_.extend(count * kGrain, seam);
    grains_.push_back({.follows_seam = seam});
    grains_.resize(grains_.size() + count - 1);
  }

  void allocate(std::size_t bytes, std::size_t alignment) {
    const std::size_t count = grains_for(bytes);
    const std::optional<std::size_t> offset = allocator_.allocate(bytes, alignment);
    if (!offset) {
      for (std::size_t first = 0; first < grains_.size(); first += grains_for(alignment)) {
        RC_ASSERT(!is_free(first, count));
      }
      return;
    }
    RC_ASSERT(*offset % std::max(alignment, kGrain) == std::size_t{0});
    RC_ASSERT(is_free(*offset / kGrain, count));
    blocks_[*offset] = count * kGrain;
    mark(*offset, true);
  }

  void release(std::size_t offset) {
    RC_ASSERT(allocator_.size_of(offset).value_or(0) == blocks_[offset]);
    RC_ASSERT(!allocator_.size_of(offset + 1).has_value());
    allocator_.release(offset);
    RC_ASSERT(!allocator_.size_of(offset).has_value());
    mark(offset, false);
    blocks_.erase(offset);
  }

  void mark(std::size_t offset, bool is_taken) {
    for (std::size_t at = 0; at < blocks_[offset]; at += kGrain) {
      grains_[(offset + at) / kGrain].is_taken = is_taken;
    }
  }

  bool is_free(std::size_t first, std::size_t count) const {
    for (std::size_t i = first; i < first + count; i++) {
      if (i >= grains_.size() || grains_[i].is_taken) return false;
      if (i > first && grains_[i].follows_seam) return false;
    }
    return true;
  }

  std::size_t tail() const {
    std::size_t first = grains_.size();
    while (first > 0 && is_free(first - 1, grains_.size() - first + 1)) first--;
    return first * kGrain;
  }

  Allocator allocator_;
  std::vector<Grain> grains_;
  std::map<std::size_t, std::size_t> blocks_;
};

TEST(Allocator, GivesFreeAlignedSpaceWheneverThereIsSome) {
  EXPECT_TRUE(holds([] {
    Audit audit;
    for (auto steps = pick(1, 80); steps > 0; steps--) audit.take_a_step();
  }));
}

TEST(Allocator, TakesTheSmallestGapThatFits) {
  Allocator allocator;
  for (const std::size_t grains : {8, 2, 4}) allocator.extend(grains * kGrain, /*seam=*/true);
  EXPECT_EQ(allocator.allocate(3 * kGrain, 1), 10 * kGrain);
  EXPECT_EQ(allocator.allocate(2 * kGrain, 1), 8 * kGrain);
}

TEST(Allocator, RefusesSizesThatWouldWrapRound) {
  Allocator allocator;
  allocator.extend(4 * kGrain, /*seam=*/false);
  for (const std::size_t bytes : {SIZE_MAX, SIZE_MAX - kGrain + 2, SIZE_MAX / 2 + 1}) {
    EXPECT_FALSE(allocator.allocate(bytes, kGrain).has_value()) << bytes;
  }
}

}  // namespace
}  // namespace sundog::test
