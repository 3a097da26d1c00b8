// What is remembered of the accesses to symmetric memory. All PEs share it.
#pragma once

#include <array>
#include <atomic>

#include "check/model/happens_before.h"

namespace sundog::check {

// One access to some of the eight bytes of a granule. No access is all zeros.
class Access {
 public:
  static constexpr unsigned kSites = 1 << 16;
  static constexpr unsigned kAllBytes = 0xff;
  enum Flags : unsigned { kReads = 0, kWrites = 1 << 8, kAtomic = 1 << 9 };

  Access() = default;
  // `bytes` has a bit for each. `site` is a number among those of the event's PE.
  constexpr Access(Event event, unsigned site, unsigned flags, unsigned bytes = 0)
      : bits_(event << kEventShift | site << kSiteShift | flags | bytes) {}

  explicit operator bool() const { return bits_ != 0; }
  bool operator==(const Access&) const = default;

  Event event() const { return bits_ >> kEventShift; }
  unsigned site() const { return (bits_ >> kSiteShift) % kSites; }
  bool writes() const { return (bits_ & kWrites) != 0; }
  bool is_atomic() const { return (bits_ & kAtomic) != 0; }
  unsigned bytes() const { return bits_ & kAllBytes; }

  Access on(unsigned bytes) const {
    Access other;
    other.bits_ = (bits_ & ~std::uint64_t{kAllBytes}) | bytes;
    return other;
  }

  // Adds to a bare one, which has only its event.
  Access with(unsigned site, unsigned flags, unsigned bytes) const {
    Access whole(0, site, flags, bytes);
    whole.bits_ |= bits_;
    return whole;
  }

  Access without(unsigned some) const {
    return (bytes() & ~some) != 0 ? on(bytes() & ~some) : Access();
  }

  // Whether it is of the event of `all`, which writes every byte, and has the flags and bytes of
  // `deed`.
  bool includes(Access all, unsigned deed) const {
    constexpr std::uint64_t kEvent = ~std::uint64_t{0} << kEventShift;
    return ((bits_ ^ all.bits_) & (kEvent | deed)) == 0;
  }

  // Whether the two race, unless they are ordered or both atomic enough.
  bool conflicts_with(Access other) const {
    return (bytes() & other.bytes()) != 0 && (writes() || other.writes());
  }
  // Whether all that would conflict with an earlier access does with this one, bytes apart.
  bool stands_for(Access earlier) const {
    return (writes() || !earlier.writes()) && (!is_atomic() || earlier.is_atomic());
  }

 private:
  static constexpr int kSiteShift = 10;
  static constexpr int kEventShift = 64 - kEventBits;

  std::uint64_t bits_ = 0;
};

// The accesses to eight bytes that could still be part of a race. There is room for four, and to
// forget a fifth may hide a race, but cannot invent one. Nothing is published through these, so
// they need no ordering, except where two PEs record at once.
class Granule {
 public:
  static constexpr std::size_t kBytes = 8;
  using Accesses = std::array<Access, 4>;

  Accesses accesses() const { return {at(0), at(1), at(2), at(3)}; }

  // What an access makes of a granule's accesses.
  struct Revision {
    Access mine;
    Access merged;  // with its twin, which differs only in the bytes
    Accesses seen;
    Accesses kept;
    std::size_t place = 0;  // for `merged`
  };

  // Records an access, and tells the witness of each that it conflicts with. A witness has
  //
  //   knows(event)          whether that happened before the access
  //   is_neighbour(event)   whether it is of the same PE
  //   follows(earlier)      for a conflict that is in order
  //   races(other)          for one that is not
  //
  // The granules of a transfer are mostly alike, so the witness's `last` revision may serve again.
  template <class Witness>
  void record(Access mine, Witness& witness, Revision& last);

  // The usual cases of a load or store, in few instructions and with none that locks. So they may
  // miss another thread's access of the same instant. A write tends to lie first, and a read
  // second.

  // Whether this event has done the same before, so that nothing is left to do.
  template <bool kWrites>
  bool repeats(Access all, unsigned bytes) const {
    return kWrites ? at(0).includes(all, Access::kWrites | bytes) : at(1).includes(all, bytes);
  }

  // An access to all eight bytes that took the place of the only two there.
  struct Precedent {
    Access first;
    Access second;
    Access mine;
  };

  // Records the same again if the granule is as that one was, as it is all along a loop's array.
  template <bool kWrites>
  [[gnu::always_inline]] bool follow(const Precedent& precedent) {
    if (at(0) != precedent.first || at(1) != precedent.second || at(2) || at(3)) return false;
    supersede<kWrites>(precedent.mine);
    return true;
  }

  // Records a plain access to all eight bytes, among one write and two reads at most. Of its PE's
  // `own` reads that are not `known`, as by a kernel's threads, it keeps the first and the latest.
  template <bool kWrites>
  bool replace(Access mine, const RecentSpans& known, const Span& own, Precedent& precedent);

  // Records a plain access if it conflicts only with `known` ones, and there is a place that is
  // free or holds a read by one of its PE's `own` events.
  template <bool kWrites>
  bool add(Access mine, const RecentSpans& known, const Span& own);

 private:
  // What it would cost to put a new access in a place, from the least.
  enum Loss { kTwin, kNothing, kOtherPlace, kNeighboursRead, kPastRead, kRead, kPastWrite, kWrite };

  template <class Witness>
  static bool precedes(Access other, Access mine, Witness& witness) {
    return other.event() == mine.event() || witness.knows(other.event());
  }

  template <class Witness>
  static Revision revise(Access mine, const Accesses& seen, Witness& witness);

  Access at(std::size_t place) const { return accesses_[place].load(std::memory_order_relaxed); }
  void set(std::size_t place, Access access) {
    accesses_[place].store(access, std::memory_order_relaxed);
  }

  template <bool kWrites>
  void supersede(Access mine) {
    if (kWrites) set(0, mine);
    set(1, kWrites ? Access() : mine);
  }

  std::array<std::atomic<Access>, 4> accesses_;
};

template <class Witness>
Granule::Revision Granule::revise(Access mine, const Accesses& seen, Witness& witness) {
  Accesses kept = seen;
  std::size_t best = 0;
  Loss least = kWrite;
  Access merged = mine;
  for (std::size_t i = 0; i < seen.size(); i++) {
    const Access other = seen[i];
    Loss loss = i == (mine.writes() ? 0 : 1) ? kNothing : kOtherPlace;
    if (other.on(0) == mine.on(0)) {
      loss = kTwin;
      merged = mine.on(mine.bytes() | other.bytes());
    } else if (other) {
      const bool past = precedes(other, mine, witness);
      if (mine.conflicts_with(other)) past ? witness.follows(other) : witness.races(other);
      if (past && mine.stands_for(other)) kept[i] = other.without(mine.bytes());
      if (kept[i] && other.writes()) loss = past ? kPastWrite : kWrite;
      if (kept[i] && !other.writes()) {
        loss = !witness.is_neighbour(other.event()) ? kRead : past ? kPastRead : kNeighboursRead;
      }
    }
    // Of equals, a read takes the last place, and leaves the first for a write.
    if (loss < least || (loss == least && !mine.writes() && best == 0)) least = loss, best = i;
  }
  return {mine, merged, seen, kept, best};
}

template <class Witness>
void Granule::record(Access mine, Witness& witness, Revision& last) {
  const auto& [revised, merged, seen, kept, place] = last;
  for (;;) {
    const auto is_as_seen = [&](std::size_t i) { return at(i) == last.seen[i]; };
    if (mine != revised || !(is_as_seen(0) && is_as_seen(1) && is_as_seen(2) && is_as_seen(3))) {
      last = revise(mine, accesses(), witness);
    }
    if (merged == seen[place]) return;
    // Of two that record at once, one fails here, or else sees the other below.
    Access old = seen[place];
    if (accesses_[place].compare_exchange_strong(old, merged)) break;
  }
  for (std::size_t i = 0; i < seen.size(); i++) {
    if (i == place) continue;
    Access now = accesses_[i].load();
    if (now == seen[i] && kept[i] != now) accesses_[i].compare_exchange_strong(now, kept[i]);
    if (now != seen[i] && mine.conflicts_with(now) && !precedes(now, mine, witness)) {
      witness.races(now);
    }
  }
}

template <bool kWrites>
[[gnu::always_inline]] inline bool Granule::replace(Access mine, const RecentSpans& known,
                                                    const Span& own, Precedent& precedent) {
  const auto is_past = [&](Access other) { return known.holds(other.event()) || !other; };
  const Access first = at(0);
  const Access second = at(1);
  const Access third = at(2);
  if (at(3) || second.writes() || third.writes() || !is_past(first)) return false;
  if (!is_past(second)) {
    if (kWrites || (third && !own.holds(third.event()))) return false;
    set(2, mine);
    return true;
  }
  if (!is_past(third)) return false;
  precedent = {first, second, mine};
  supersede<kWrites>(mine);
  set(2, Access());
  return true;
}

template <bool kWrites>
[[gnu::always_inline]] inline bool Granule::add(Access mine, const RecentSpans& known,
                                                const Span& own) {
  std::atomic<Access>* vacant = nullptr;
  std::atomic<Access>* twin = nullptr;
  std::atomic<Access>* spare = nullptr;
#pragma GCC unroll 4
  for (std::size_t turn = 0; turn < accesses_.size(); turn++) {
    std::atomic<Access>& place = accesses_[(turn + (kWrites ? 0 : 1)) % accesses_.size()];
    Access other = place.load(std::memory_order_relaxed);
    if (other) {
      const bool conflicts = kWrites || other.writes();
      if (other.on(0) == mine.on(0)) {
        twin = &place;
        mine = mine.on(mine.bytes() | other.bytes());
      } else if (!known.holds(other.event()) && other.event() != mine.event()) {
        if (conflicts && (mine.bytes() & other.bytes()) != 0) return false;
        if (!other.writes() && own.holds(other.event())) spare = &place;
      } else if (kWrites || !other.writes()) {
        place.store(other = other.without(mine.bytes()), std::memory_order_relaxed);
      }
    }
    if (!other && vacant == nullptr) vacant = &place;
  }
  std::atomic<Access>* const best = twin != nullptr ? twin : vacant != nullptr ? vacant : spare;
  if (best != nullptr) best->store(mine, std::memory_order_relaxed);
  return best != nullptr;
}

// Calls visit(index, bytes) for each granule that a range of bytes lies in.
template <class Visit>
void for_each_granule(std::size_t offset, std::size_t length, Visit visit) {
  for (const std::size_t end = offset + length; offset < end;) {
    const std::size_t index = offset / Granule::kBytes;
    const std::size_t next = std::min(end, (index + 1) * Granule::kBytes);
    visit(index, ((1U << (next - offset)) - 1) << offset % Granule::kBytes);
    offset = next;
  }
}

}  // namespace sundog::check
