#include "api/shmem/lock.h"

#include <bit>

#include "sundog/arch/wait.h"

namespace sundog::openshmem {
namespace {

constexpr int kHome = 0;

// The next ticket has the top bits, so that it wraps without disturbing the others.
constexpr std::uint64_t kOneTicket = std::uint64_t{1} << 44;

}  // namespace

// Anyone may take a ticket. Only the PE that is being served changes the other two fields.
struct Lock::State {
  std::uint64_t holder_plus_one : 24;
  std::uint64_t serving : 20;
  std::uint64_t next_ticket : 20;

  int holder() const { return static_cast<int>(holder_plus_one) - 1; }
  std::uint64_t bits() const { return std::bit_cast<std::uint64_t>(*this); }
};

void Lock::acquire() const {
  State state = decode(add(kOneTicket));
  const std::uint64_t ticket = state.next_ticket;
  arch::wait(world_.cpu(), arch::kAnyPe, [&] {
    if (state.serving == ticket) return true;
    // A holder may let go and then leave, so the lock gets one more look after it has gone.
    const int holder = state.holder();
    const bool has_left = holder >= 0 && world_.monitor().status_table().has_left(holder);
    state = decode(load());
    if (has_left && state.holder() == holder) {
      fail(Cause::kPeer, "{} has ended while holding the lock at {}; clear each lock that was set",
           world_.peers().name_of(holder), static_cast<void*>(word_));
    }
    return state.serving == ticket;
  });
  add(world_.pe() + 1);  // unlike the loads, it acquires what the last holder released
}

bool Lock::try_acquire() const {
  const State state = decode(load());
  const std::uint64_t taken = state.bits() + kOneTicket + world_.pe() + 1;
  if (state.serving == state.next_ticket &&
      verbs_.compare_swap(word_, state.bits(), taken, kHome) == state.bits()) {
    return true;
  }
  world_.cpu().give_way();
  return false;
}

void Lock::release() const {
  const State held = decode(load());
  if (held.holder() != world_.pe()) {
    fail(Cause::kUsage, "the lock at {} is held by {}; clear only a lock that this PE has set",
         static_cast<void*>(word_),
         held.holder() < 0 ? "nobody" : world_.peers().name_of(held.holder()));
  }
  State passed_on = held;
  passed_on.holder_plus_one = 0;
  passed_on.serving++;
  verbs_.quiet();
  add(passed_on.bits() - held.bits());
}

Lock::State Lock::decode(std::uint64_t bits) const {
  const auto state = std::bit_cast<State>(bits);
  if (state.holder() < world_.size()) return state;
  fail(Cause::kUsage,
       "{} holds {:#x} on PE {}, which is not a lock; set it to 0 on every PE before its first "
       "use, and then leave it alone",
       static_cast<void*>(word_), bits, kHome);
}

std::uint64_t Lock::load() const { return verbs_.load(word_, kHome); }

std::uint64_t Lock::add(std::uint64_t difference) const {
  return verbs_.fetch_update<arch::Update::kAdd>(word_, difference, kHome);
}

}  // namespace sundog::openshmem
