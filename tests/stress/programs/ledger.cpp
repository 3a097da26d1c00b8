#include "ledger.h"

#include <nvshmemx.h>

#include <algorithm>

#include "../../nvshmem/programs/harness.h"

namespace stress {

// clang-format off
#define SHARED_CALLS(X) \
  X(malloc) X(calloc) X(align) X(free) X(barrier_all) X(fence) X(putmem_nbi) X(getmem) \
  X(uint64_p) X(uint64_put_signal) X(uint64_atomic_add) X(uint64_atomic_fetch_add) \
  X(uint64_atomic_xor) X(uint64_atomic_fetch) X(uint64_atomic_set) X(uint64_atomic_swap) \
  X(uint64_atomic_compare_swap) X(signal_wait_until) X(uint64_wait_until) X(uint64_test) \
  X(uint64_wait_until_any_vector)
// clang-format on

struct Face {
  int at_least;
  int signal_add;
#define MEMBER(name) decltype(&shmem_##name) name;
  SHARED_CALLS(MEMBER)
};

const Face& nvshmem_face() {
#define NVSHMEM_CALL(name) nvshmem_##name,
  static const Face face{NVSHMEM_CMP_GE, NVSHMEM_SIGNAL_ADD, SHARED_CALLS(NVSHMEM_CALL)};
  return face;
}

const Face& shmem_face() {
#define SHMEM_CALL(name) shmem_##name,
  static const Face face{SHMEM_CMP_GE, SHMEM_SIGNAL_ADD, SHARED_CALLS(SHMEM_CALL)};
  return face;
}

using checks::me;
using checks::pes;

Ledger::Ledger(const Face& face)
    : face_(face),
      cells_(static_cast<Cells*>(face.calloc(1, sizeof(Cells)))),
      locks_(static_cast<long*>(face.calloc(kLocks, sizeof(long)))),
      model_(pes()) {}

Ledger::~Ledger() {
  for (const Block& block : blocks_) free_block(block);
  face_.free(locks_);
  face_.free(cells_);
}

// Sums and parities come out the same in any order.
void Ledger::atomics(const Team& team, Dice& dice) {
  const int target = dice.below(pes());
  Cells& model = model_[target];
  for (int turn = team.size() * (1 + dice.below(40)); turn > 0; turn--) {
    const int pe = team.members[turn % team.size()];
    const std::uint64_t value = dice.bits();
    const int kind = dice.below(5);
    const std::uint64_t swapped = model.swapped[pe];
    if (kind == 0) model.swapped[pe] = value;
    if (kind == 1) model.parity ^= value;
    if (kind >= 2) model.sum += value;
    if (pe != me()) continue;

    if (kind == 0)
      REQUIRE_EQ(face_.uint64_atomic_swap(&cells_->swapped[pe], value, target), swapped);
    if (kind == 1) face_.uint64_atomic_xor(&cells_->parity, value, target);
    if (kind == 2) face_.uint64_atomic_add(&cells_->sum, value, target);
    if (kind == 3) face_.uint64_atomic_fetch_add(&cells_->sum, value, target);
    for (std::uint64_t guess = 0; kind == 4;) {
      const auto found =
          face_.uint64_atomic_compare_swap(&cells_->sum, guess, guess + value, target);
      if (found == guess) break;
      guess = found;
    }
  }
}

// Signals and payloads only rise, so a sender that is steps ahead erases nothing.
void Ledger::signal(int from, int to, Dice& dice) {
  const std::uint64_t number = model_[to].payloads[from] = ++model_[to].signals[from];
  const bool is_one_call = dice.one_in(2);
  dice.maybe_delay(from == me() ? 0 : -1, 1);
  if (from != me()) return;
  if (is_one_call) {
    face_.uint64_put_signal(&cells_->payloads[from], &number, 1, &cells_->signals[from], 1,
                            face_.signal_add, to);
  } else {
    face_.uint64_p(&cells_->payloads[from], number, to);
    face_.fence();
    face_.uint64_atomic_set(&cells_->signals[from], number, to);
  }
  face_.fence();
}

void Ledger::require_payload(int from) const {
  REQUIRE(face_.uint64_atomic_fetch(&cells_->payloads[from], me()) >= model_[me()].payloads[from]);
}

void Ledger::pass_token(const Team& team, Dice& dice) {
  const int first = dice.below(team.size());
  for (int hop = first; hop < first + team.size(); hop++) {
    const int from = team.members[hop % team.size()];
    const int to = team.members[(hop + 1) % team.size()];
    signal(from, to, dice);
    const int way = dice.below(3);
    if (to != me()) continue;

    std::uint64_t* const cell = &cells_->signals[from];
    const std::uint64_t number = model_[to].signals[from];
    if (way == 0) REQUIRE(face_.signal_wait_until(cell, face_.at_least, number) >= number);
    if (way == 1) face_.uint64_wait_until(cell, face_.at_least, number);
    while (face_.uint64_test(cell, face_.at_least, number) == 0) {
      REQUIRE_EQ(way, 2);
      std::this_thread::sleep_for(std::chrono::microseconds(20));
    }
    require_payload(from);
  }
}

void Ledger::signal_root(const Team& team, Dice& dice) {
  const int root = dice.below(pes());
  std::vector<int> is_done(pes(), 1);
  for (const int pe : team.members) {
    signal(pe, root, dice);
    is_done[pe] = 0;
  }
  for (int left = team.size(); root == me() && left > 0; left--) {
    const std::size_t from = face_.uint64_wait_until_any_vector(
        cells_->signals, pes(), is_done.data(), face_.at_least, model_[root].signals);
    REQUIRE(from < is_done.size() && is_done[from]++ == 0);
    require_payload(static_cast<int>(from));
  }
}

// Locks are taken in rising order, and their holder waits for nothing else.
void Ledger::count_under_locks(const Team& team, Dice& dice) {
  const int target = dice.below(pes());
  const int last = dice.below(kLocks);
  const int first = dice.below(last + 1);
  const int poller = dice.below(team.size());
  for (int lock = first; lock <= last; lock++) model_[target].guarded[lock] += team.size();
  if (!team.has_me()) return;

  for (int lock = first; lock <= last; lock++) {
    if (team.rank() != poller || shmem_test_lock(&locks_[lock]) != 0) shmem_set_lock(&locks_[lock]);
  }
  for (int lock = last; lock >= first; lock--) {
    const std::uint64_t count = shmem_uint64_g(&cells_->guarded[lock], target);
    dice.maybe_delay(team.rank(), team.size());
    shmem_uint64_p(&cells_->guarded[lock], count + 1, target);
    shmem_clear_lock(&locks_[lock]);
  }
}

void Ledger::audit() const {
  face_.barrier_all();
  const Cells& model = model_[me()];
  REQUIRE_EQ(cells_->sum, model.sum);
  REQUIRE_EQ(cells_->parity, model.parity);
  for (int pe = 0; pe < pes(); pe++) {
    REQUIRE_EQ(cells_->swapped[pe], model.swapped[pe]);
    REQUIRE_EQ(cells_->signals[pe], model.signals[pe]);
    REQUIRE_EQ(cells_->payloads[pe], model.payloads[pe]);
  }
  for (int lock = 0; lock < kLocks; lock++) REQUIRE_EQ(cells_->guarded[lock], model.guarded[lock]);
  face_.barrier_all();
}

std::uint64_t Ledger::Block::word(int pe, std::size_t index) const {
  return checks::mix(seed + pe, index);
}

// A neighbour fills each block, so blocks that overlap or differ between PEs spoil one another.
void Ledger::allocate_or_free(Dice& dice) {
  if (const std::size_t index = dice.below(8); index < blocks_.size()) {
    free_block(blocks_[index]);
    blocks_[index] = blocks_.back();
    blocks_.pop_back();
    return;
  }
  const std::size_t count = 1 + dice.count(1 << 18);
  const std::size_t bytes = count * sizeof(std::uint64_t);
  const std::size_t alignment = std::size_t{8} << dice.below(14);
  const int way = dice.below(3);
  void* const memory = way == 0   ? face_.malloc(bytes)
                       : way == 1 ? face_.calloc(bytes, 1)
                                  : face_.align(alignment, bytes);
  REQUIRE(memory != nullptr);
  if (way == 2) REQUIRE_EQ(reinterpret_cast<std::uintptr_t>(memory) % alignment, 0U);
  const Block block{static_cast<std::uint64_t*>(memory), count, dice.bits()};

  const int next = (me() + 1) % pes();
  std::vector<std::uint64_t> words(count);
  if (way == 1) {
    face_.getmem(words.data(), memory, bytes, next);
    REQUIRE(words == std::vector<std::uint64_t>(count));
  }
  for (std::size_t i = 0; i < count; i++) words[i] = block.word(next, i);
  face_.putmem_nbi(memory, words.data(), bytes, next);
  face_.barrier_all();
  blocks_.push_back(block);
}

void Ledger::read_block(const Team& team, Dice& dice) const {
  if (blocks_.empty() || !team.has_me()) return;
  const Block& block = blocks_[dice.below(blocks_.size())];
  const int owner = (me() + dice.below(pes())) % pes();
  std::vector<std::uint64_t> words(1 + dice.count(block.count - 1));
  const std::size_t start = dice.below(block.count - words.size() + 1);
  face_.getmem(words.data(), block.words + start, words.size() * sizeof words[0], owner);
  for (std::size_t i = 0; i < words.size(); i++) REQUIRE_EQ(words[i], block.word(owner, start + i));
}

void Ledger::free_block(const Block& block) const {
  for (std::size_t i = 0; i < block.count; i++) REQUIRE_EQ(block.words[i], block.word(me(), i));
  face_.free(block.words);
}

}  // namespace stress
