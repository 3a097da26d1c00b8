// Every collective, on teams and on active sets. No barrier separates them, so a PE that returns
// early, or touches a peer's buffer before that has arrived, spoils a result.
#include <algorithm>
#include <cstring>
#include <string>
#include <type_traits>
#include <vector>

#include "harness.h"

namespace checks {
namespace {

enum Op { kSum, kProd, kMin, kMax, kAnd, kOr, kXor };
constexpr const char* kOpNames[] = {"_sum", "_prod", "_min", "_max", "_and", "_or", "_xor"};

// A type, as much as a check needs to know of it.
struct Element {
  const char* name;
  const char* unit;  // what a call's name has in place of a type
  std::size_t width;
  void (*make)(void* element, std::uint64_t bits);
  void (*combine)(Op op, void* total, const void* operand);
  bool (*equal)(const void* a, const void* b);
};

// Floating-point values are small, so that sums and products are exact.
template <class T>
void make(void* element, std::uint64_t bits) {
  T value = static_cast<T>(static_cast<int>(bits % 7) - 3);
  if constexpr (std::is_integral_v<T>) value = static_cast<T>(bits);
  if constexpr (!std::is_arithmetic_v<T>) __imag__ value = static_cast<int>(bits / 7 % 3);
  *static_cast<T*>(element) = value;
}

template <class T>
void combine(Op op, void* total, const void* operand) {
  T& a = *static_cast<T*>(total);
  const T b = *static_cast<const T*>(operand);
  using Wrapping = std::conditional_t<std::is_integral_v<T>, unsigned long long, T>;
  if (op == kSum) a = static_cast<T>(Wrapping(a) + Wrapping(b));
  if (op == kProd) a = static_cast<T>(Wrapping(a) * Wrapping(b));
  if constexpr (std::is_arithmetic_v<T>) {
    if (op == kMin || op == kMax) a = (b < a) == (op == kMin) ? b : a;
  }
  if constexpr (std::is_integral_v<T>) {
    if (op >= kAnd) a = op == kAnd ? a & b : op == kOr ? a | b : a ^ b;
  }
}

template <class T>
bool equal(const void* a, const void* b) {
  return *static_cast<const T*>(a) == *static_cast<const T*>(b);
}

template <class T>
constexpr Element element(const char* name, const char* unit = "") {
  return {name, unit, sizeof(T), make<T>, combine<T>, equal<T>};
}

// Some PEs, named by a team, or if that is invalid by an active set.
struct Group {
  shmem_team_t team;
  int rank;  // -1 for an outsider
  int size;
  int start = 0;
  int log_stride = 0;

  bool is_team() const { return team != SHMEM_TEAM_INVALID; }
};

Group team_group(shmem_team_t team) {
  return {team, shmem_team_my_pe(team), shmem_team_n_pes(team)};
}

Group active_set(int start, int log_stride, int size) {
  const int rank = (me() - start) >> log_stride;
  const bool is_member = rank >= 0 && rank < size && start + (rank << log_stride) == me();
  return {SHMEM_TEAM_INVALID, is_member ? rank : -1, size, start, log_stride};
}

long sync_array[SHMEM_SYNC_SIZE] = {SHMEM_SYNC_VALUE};

// One collective. Its choices come from a seed, since only members run it, and all must draw alike.
class Trial {
 public:
  Trial(const Group& group, const Element& element, std::size_t count, std::uint64_t seed)
      : group_(group),
        element_(element),
        count_(count),
        seed_(seed),
        dest_(buffer(choose(1, 2)) + choose(2, 3) * element.width),
        source_(buffer(choose(3, 2)) + kBufferBytes / 2 + choose(4, 3) * element.width) {}

  void broadcast() {
    const int root = static_cast<int>(choose(5, group_.size));
    prepare(count_, count_);
    call("_broadcast", count_, root);
    if (group_.is_team() || group_.rank != root) {
      for (std::size_t i = 0; i < count_; i++) make_source(expected(i), root, i);
    }
    verify();
  }

  void collect(bool is_fixed) {
    const auto count_of = [&](int rank) {
      return is_fixed ? count_ : choose(9 + rank, count_ + 1);
    };
    prepare(count_ * group_.size, count_);
    call(is_fixed ? "_fcollect" : "_collect", count_of(group_.rank));
    std::size_t at = 0;
    for (int rank = 0; rank < group_.size; rank++) {
      for (std::size_t i = 0; i < count_of(rank); i++) make_source(expected(at++), rank, i);
    }
    verify();
  }

  void alltoall(bool is_strided) {
    const auto dst = static_cast<std::ptrdiff_t>(is_strided ? 1 + choose(5, 3) : 1);
    const auto sst = static_cast<std::ptrdiff_t>(is_strided ? 1 + choose(6, 3) : 1);
    const std::size_t total = count_ * group_.size;
    prepare(total * dst, total * sst);
    is_strided ? call("_alltoalls", dst, sst, count_) : call("_alltoall", count_);
    for (std::size_t i = 0; i < total; i++) {
      make_source(expected(i * dst), i / count_, (group_.rank * count_ + i % count_) * sst);
    }
    verify();
  }

  void reduce(Op op) {
    prepare_maybe_in_place();
    if (group_.is_team()) {
      call((kOpNames[op] + std::string("_reduce")).c_str(), count_);
    } else {
      invoke<void>(resolve("shmem", element_.name, kOpNames[op], "_to_all"), dest_, source_,
                   static_cast<int>(count_), group_.start, group_.log_stride, group_.size,
                   buffer(0) + kBufferBytes - 16, sync_array);
    }
    verify_reduction(op, group_.size);
  }

  void scan(bool is_inclusive) {
    prepare_maybe_in_place();
    call(is_inclusive ? "_sum_inscan" : "_sum_exscan", count_);
    verify_reduction(kSum, group_.rank + (is_inclusive ? 1 : 0));
  }

 private:
  std::size_t choose(int question, std::size_t bound) const { return mix(seed_, question) % bound; }
  void* expected(std::size_t i) { return &expected_[i * element_.width]; }
  void make_source(void* element, std::size_t rank, std::size_t i) const {
    element_.make(element, mix(mix(seed_, rank), i));
  }

  // One more element than the call may write shows an overrun.
  void prepare(std::size_t dest_count, std::size_t source_count) {
    for (std::size_t i = 0; i <= dest_count; i++) element_.make(dest_ + i * element_.width, ~i);
    for (std::size_t i = 0; i < source_count; i++) {
      make_source(source_ + i * element_.width, group_.rank, i);
    }
    expected_.assign(dest_, dest_ + (dest_count + 1) * element_.width);
  }

  void prepare_maybe_in_place() {
    if (choose(5, 3) == 0) source_ = dest_;
    prepare(count_, count_);
  }

  template <class... Arguments>
  void call(const char* verb, Arguments... arguments) const {
    void* const function = resolve("shmem", element_.name, verb, element_.unit);
    if (group_.is_team()) {
      REQUIRE(invoke<int>(function, group_.team, dest_, source_, arguments...) == 0);
    } else {
      invoke<void>(function, dest_, source_, arguments..., group_.start, group_.log_stride,
                   group_.size, sync_array);
    }
  }

  void verify_reduction(Op op, int ranks) {
    if (ranks == 0) std::memset(expected(0), 0, count_ * element_.width);
    alignas(16) unsigned char operand[16];
    for (int rank = 0; rank < ranks; rank++) {
      for (std::size_t i = 0; i < count_; i++) {
        make_source(rank == 0 ? expected(i) : operand, rank, i);
        if (rank != 0) element_.combine(op, expected(i), operand);
      }
    }
    verify();
  }

  void verify() const {
    for (std::size_t at = 0; at < expected_.size(); at += element_.width) {
      REQUIRE(element_.equal(dest_ + at, &expected_[at]));
    }
    REQUIRE(sync_array[0] == SHMEM_SYNC_VALUE);
  }

  Group group_;
  Element element_;
  std::size_t count_;
  std::uint64_t seed_;
  unsigned char* dest_;
  unsigned char* source_;
  std::vector<unsigned char> expected_;
};

using Check = void (*)(Trial&);
using Checks = std::vector<Check>;
template <auto Method, auto... Arguments>
constexpr Check kCheck = [](Trial& trial) { (trial.*Method)(Arguments...); };

const Checks kMoves{kCheck<&Trial::broadcast>, kCheck<&Trial::collect, true>,
                    kCheck<&Trial::collect, false>, kCheck<&Trial::alltoall, true>,
                    kCheck<&Trial::alltoall, false>};
const Checks kArithmetic{kCheck<&Trial::reduce, kSum>, kCheck<&Trial::reduce, kProd>};
const Checks kExtremes{kCheck<&Trial::reduce, kMin>, kCheck<&Trial::reduce, kMax>};
const Checks kBitwise{kCheck<&Trial::reduce, kAnd>, kCheck<&Trial::reduce, kOr>,
                      kCheck<&Trial::reduce, kXor>};
const Checks kScans{kCheck<&Trial::scan, true>, kCheck<&Trial::scan, false>};

void run(const Group& group, const Element& element, Check check, std::size_t count) {
  Trial trial(group, element, count, draw(1 << 30));
  if (group.rank >= 0) check(trial);
}

[[gnu::noinline]] void run_all(const Group& group, const Element& element, const Checks& checks) {
  for (const Check check : checks) run(group, element, check, 9 + draw(60));
}

#define RUN_ALL(name, T, checks) run_all(group, element<T>(#name), checks);

CASE(collectives) {
  const Group group = team_group(reversed_team());
  SUNDOG_SHMEM_RMA_TYPES(RUN_ALL, RUN_ALL, kMoves)
  run_all(group, element<std::uint8_t>("", "mem"), kMoves);
  SUNDOG_SHMEM_ARITHMETIC_TYPES(RUN_ALL, RUN_ALL, kArithmetic)
  SUNDOG_SHMEM_ARITHMETIC_TYPES(RUN_ALL, RUN_ALL, kScans)
  SUNDOG_SHMEM_RMA_TYPES(RUN_ALL, RUN_ALL, kExtremes)
  SUNDOG_SHMEM_BITWISE_TYPES(RUN_ALL, RUN_ALL, kBitwise)
}

CASE(active_sets) {
  for (const Group& group : {active_set(0, 0, pes()), active_set(0, 1, (pes() + 1) / 2)}) {
    run_all(group, element<std::uint32_t>("", "32"), kMoves);
    run_all(group, element<std::uint64_t>("", "64"), kMoves);
    SUNDOG_SHMEM_OLD_ARITHMETIC_TYPES(RUN_ALL, RUN_ALL, kArithmetic)
    SUNDOG_SHMEM_OLD_ORDERED_TYPES(RUN_ALL, RUN_ALL, kExtremes)
    SUNDOG_SHMEM_OLD_BITWISE_TYPES(RUN_ALL, RUN_ALL, kBitwise)
  }
}

// No PE may leave a barrier before the slowest has counted itself in.
CASE(barriers) {
  static int arrivals;
  using SetBarrier = void (*)(int, int, int, long*);
  int expected = 0;
  const auto check = [&](auto barrier) {
    delay_one_pe();
    shmem_int_atomic_inc(&arrivals, 0);
    shmem_quiet();
    barrier();
    REQUIRE(shmem_int_atomic_fetch(&arrivals, 0) >= (expected += pes()));
  };
  check(CALL(shmem_barrier_all));
  check(CALL(shmem_sync_all));
  const bool shares_with_all = shmem_team_n_pes(SHMEM_TEAM_SHARED) == pes();
  shmem_team_t all = shares_with_all ? SHMEM_TEAM_SHARED : SHMEM_TEAM_WORLD;
  check([&] { REQUIRE(CALL(shmem_team_sync)(all) == 0); });
  for (const char* name : {"shmem_barrier", "shmem_sync"}) {
    check([&] { reinterpret_cast<SetBarrier>(resolve(name))(0, 0, pes(), sync_array); });
  }
}

// Overlapping groups, with counts from none to several mailboxes full.
CASE(random_collectives) {
  for (int round = 0; round < 80; round++) {
    const int log_stride = static_cast<int>(draw(2));
    const int start = static_cast<int>(draw((pes() + 1) / 2));
    const int room = ((pes() - 1 - start) >> log_stride) + 1;
    const int size = room - static_cast<int>(draw((room + 1) / 2));
    const bool is_team = draw(2);
    Group group = active_set(start, log_stride, size);
    if (is_team) {
      shmem_team_split_strided(SHMEM_TEAM_WORLD, start, 1 << log_stride, size, nullptr, 0,
                               &group.team);
    }
    for (int step = 0; step < 4; step++) {
      const Checks* const families[] = {&kMoves, &kMoves, &kArithmetic,
                                        is_team ? &kScans : &kBitwise};
      const Checks& family = *families[step];
      const Element type =
          &family == &kMoves && !is_team ? element<long>("", "64") : element<long>("_long");
      const Check check = family[draw(family.size())];
      const std::size_t count = draw(std::size_t{1} << draw(15));
      if (draw(16) == 0) delay_one_pe();
      run(group, type, check, std::min<std::size_t>(count, kBufferBytes / 2 / 8 / 3 / size - 4));
    }
    shmem_team_destroy(group.team);
  }
}

}  // namespace
}  // namespace checks
