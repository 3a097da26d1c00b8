#include "heap_checks.h"

#include <algorithm>
#include <random>

#include "harness.h"

namespace checks {
namespace {

constexpr std::size_t kMiB = 1 << 20;

// An allocation whose ends hold a mark that the left neighbour put there. Marks survive only if
// blocks are symmetric, stay where they are and do not overlap.
class Block {
 public:
  Block(void* memory, std::size_t bytes)
      : first_(static_cast<unsigned char*>(memory)), bytes_(bytes) {
    REQUIRE(memory != nullptr);
    for (unsigned char* end : {first_, last()})
      nvshmem_uchar_p(end, mark(me()), (me() + 1) % pes());
    nvshmem_barrier_all();
  }

  explicit Block(std::size_t bytes) : Block(nvshmem_malloc(bytes), bytes) {
    REQUIRE_EQ(reinterpret_cast<std::uintptr_t>(first_) % alignof(std::max_align_t), 0U);
  }

  void check_and_free() const {
    const Context context(text("a block of ", bytes_, " bytes"));
    for (unsigned char* end : {first_, last()})
      REQUIRE_EQ(+load(end), +mark((me() + pes() - 1) % pes()));
    nvshmem_free(first_);
  }

 private:
  unsigned char* last() const { return first_ + bytes_ - 1; }
  unsigned char mark(int pe) const { return mix(bytes_, pe) | 1; }

  unsigned char* first_;
  std::size_t bytes_;
};

void check_growth() {
  std::vector<Block> blocks;
  for (std::size_t bytes = 1; bytes < 200 * kMiB; bytes = bytes * 5 + 2) blocks.emplace_back(bytes);
  for (const Block& block : blocks) block.check_and_free();
}

void check_churn() {
  std::mt19937 random(1);
  std::vector<Block> blocks;
  for (int i = 0; i < 150; i++) {
    const std::size_t limit = std::size_t{2} << random() % 20;
    blocks.emplace_back(random() % limit + 1);
    if (random() % 3 == 0) continue;
    std::swap(blocks[random() % blocks.size()], blocks.back());
    blocks.back().check_and_free();
    blocks.pop_back();
  }
  for (const Block& block : blocks) block.check_and_free();
}

void check_zeroing() {
  for (const std::size_t bytes : {std::size_t{13}, std::size_t{5000}, 3 * kMiB + 1}) {
    std::vector<char> copy(bytes, 'x');
    void* dirty = nvshmem_malloc(bytes);
    copy_bytes(dirty, copy.data(), bytes);
    nvshmem_free(dirty);

    const Symmetric<char> clean(bytes);
    REQUIRE_EQ(+nvshmem_char_g(clean.get() + bytes - 1, (me() + 1) % pes()), 0);
    copy_bytes(copy.data(), clean.get(), bytes);
    REQUIRE_EQ(static_cast<std::size_t>(std::count(copy.begin(), copy.end(), 0)), bytes);
  }
}

void check_alignment() {
  std::vector<Block> blocks;
  for (std::size_t alignment = 8; alignment <= 2 * kMiB; alignment *= 8) {
    void* memory = nvshmem_align(alignment, 24);
    REQUIRE_EQ(reinterpret_cast<std::uintptr_t>(memory) % alignment, 0U);
    blocks.emplace_back(memory, 24);
  }
  for (const Block& block : blocks) block.check_and_free();
}

}  // namespace

void check_heap() {
  REQUIRE(nvshmem_malloc(0) == nullptr);
  REQUIRE(nvshmem_calloc(0, 8) == nullptr);
  REQUIRE(nvshmem_align(64, 0) == nullptr);
  nvshmem_free(nullptr);
  check_growth();
  check_churn();
  check_zeroing();
  check_alignment();
}

void check_exhaustion(std::size_t too_much) {
  const Block before(100);
  REQUIRE(nvshmem_malloc(too_much) == nullptr);
  REQUIRE(nvshmem_malloc(SIZE_MAX) == nullptr);
  REQUIRE(nvshmem_align(4096, SIZE_MAX - 100) == nullptr);
  REQUIRE(nvshmem_calloc(SIZE_MAX / 8 + 2, 8) == nullptr);  // the product wraps round to 8
  Block(40 * kMiB).check_and_free();
  before.check_and_free();
}

void check_heap_limit(std::size_t limit) {
  std::vector<Block> blocks;
  while (void* memory = nvshmem_malloc(kMiB)) {
    blocks.emplace_back(memory, kMiB);
    REQUIRE(blocks.size() * kMiB <= limit);
  }
  for (const Block& block : blocks) block.check_and_free();
  Block(limit).check_and_free();  // the freed blocks have merged
}

}  // namespace checks
