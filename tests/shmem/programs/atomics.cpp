// Every atomic and signal. A PE works on its neighbour's cell, and follows each step in a model.
#include <initializer_list>

#include "harness.h"

namespace checks {
namespace {

template <class T>
class Cell {
 public:
  explicit Cell(const Route& route) : route_(route) {
    const T guarded[] = {kGuard, 0, kGuard};
    shmem_putmem(cells_, guarded, sizeof guarded, route.world_pe(route.next()));
    shmem_quiet();
  }
  Cell(const Cell&) = delete;
  Cell& operator=(const Cell&) = delete;
  ~Cell() { shmem_barrier_all(); }

  T value() const { return model_; }

  // With high bits and either sign, yet small enough that no sum here overflows.
  T operand() const {
    const auto bits = static_cast<std::int64_t>(mix(draw(1 << 30), me()));
    return static_cast<T>(bits >> (68 - 8 * sizeof(T)));
  }

  template <class... Operands>
  [[gnu::noinline]] void update(const char* verb, T result, Operands... operands) {
    route_.call(verb, "", &cells_[1], operands..., route_.next());
    expect(result);
  }

  template <class... Operands>
  [[gnu::noinline]] void fetch(const char* verb, bool blocks, T result, Operands... operands) {
    T old = kGuard;
    if (blocks) {
      old = route_.call<T>(verb, "", &cells_[1], operands..., route_.next());
    } else {
      route_.call(verb, "_nbi", &old, &cells_[1], operands..., route_.next());
    }
    const T before = model_;
    expect(result);
    REQUIRE(old == before);
  }

 private:
  static constexpr T kGuard = 77;

  [[gnu::noinline]] void expect(T result) {
    route_.context != SHMEM_CTX_INVALID ? shmem_ctx_quiet(route_.context) : shmem_quiet();
    model_ = result;
    T seen[3];
    shmem_getmem(seen, cells_, sizeof seen, route_.world_pe(route_.next()));
    REQUIRE(seen[0] == kGuard && seen[1] == model_ && seen[2] == kGuard);
  }

  const Route& route_;
  T* cells_ = reinterpret_cast<T*>(buffer(draw(2)));
  T model_ = 0;
};

struct Names {
  const char *fetch, *set, *swap, *compare_swap, *inc, *fetch_inc, *add, *fetch_add;
  bool have_nbi;
};
constexpr Names kNew{"_atomic_fetch",        "_atomic_set",       "_atomic_swap",
                     "_atomic_compare_swap", "_atomic_inc",       "_atomic_fetch_inc",
                     "_atomic_add",          "_atomic_fetch_add", true};
constexpr Names kOld{"_fetch", "_set", "_swap", "_cswap", "_inc", "_finc", "_add", "_fadd", false};

// The old names have no contexts either.
const Names* names = &kNew;

template <class T>
void check_extended(const Route& route) {
  Cell<T> cell(route);
  for (const bool blocks : {true, !names->have_nbi}) {
    const T first = cell.operand();
    const T second = cell.operand();
    cell.update(names->set, first, first);
    cell.fetch(names->fetch, blocks, first);
    cell.fetch(names->swap, blocks, second, second);
  }
}

template <class T>
void check_standard(const Route& route) {
  Cell<T> cell(route);
  for (const bool blocks : {true, !names->have_nbi}) {
    const T operand = cell.operand();
    cell.update(names->add, cell.value() + operand, operand);
    cell.fetch(names->fetch_add, blocks, cell.value() + operand, operand);
    cell.update(names->inc, cell.value() + 1);
    cell.fetch(names->fetch_inc, blocks, cell.value() + 1);
    cell.fetch(names->compare_swap, blocks, cell.value(), cell.value() + 1, operand);
    cell.fetch(names->compare_swap, blocks, operand, cell.value(), operand);
  }
}

template <class T>
void check_bitwise(const Route& route) {
  Cell<T> cell(route);
  for (const bool blocks : {true, false}) {
    const T bits[] = {cell.operand(), cell.operand(), cell.operand()};
    cell.update("_atomic_xor", cell.value() ^ bits[0], bits[0]);
    cell.update("_atomic_or", cell.value() | bits[1], bits[1]);
    cell.update("_atomic_and", cell.value() & bits[2], bits[2]);
    cell.fetch("_atomic_fetch_xor", blocks, cell.value() ^ bits[1], bits[1]);
    cell.fetch("_atomic_fetch_or", blocks, cell.value() | bits[2], bits[2]);
    cell.fetch("_atomic_fetch_and", blocks, cell.value() & bits[0], bits[0]);
  }
}

void check_signals(const Route& route) {
  Cell<std::uint64_t> cell(route);
  for (int round = 0; round < 2; round++) {
    const std::uint64_t operand = cell.operand();
    cell.update("_signal_set", operand, operand);
    cell.update("_signal_add", operand + 5, std::uint64_t{5});
  }
}

#define ON_EACH_ROUTE(name, T, check) on_each_route(#name, check<T>);
#define WITHOUT_CONTEXT(name, T, check) check<T>({SHMEM_CTX_INVALID, SHMEM_TEAM_WORLD, #name});

CASE(atomics) {
  shmem_barrier_all();
  names = &kNew;
  SUNDOG_SHMEM_EXTENDED_AMO_TYPES(ON_EACH_ROUTE, ON_EACH_ROUTE, check_extended)
  SUNDOG_SHMEM_AMO_TYPES(ON_EACH_ROUTE, ON_EACH_ROUTE, check_standard)
  SUNDOG_SHMEM_BITWISE_AMO_TYPES(ON_EACH_ROUTE, ON_EACH_ROUTE, check_bitwise)
  on_each_route("", check_signals);

  names = &kOld;
  SUNDOG_SHMEM_EXTENDED_AMO_TYPES(WITHOUT_CONTEXT, WITHOUT_CONTEXT, check_extended)
  SUNDOG_SHMEM_AMO_TYPES(WITHOUT_CONTEXT, WITHOUT_CONTEXT, check_standard)
  const Route untyped{SHMEM_CTX_INVALID, SHMEM_TEAM_WORLD, ""};
  Cell<long>(untyped).fetch("_swap", true, -(1L << 40), -(1L << 40));
}

// If an update were lost, or a ticket given twice, one of the sums would be off.
CASE(contention) {
  constexpr long kEach = 20000;
  static long counter, tickets, all_tickets;
  static std::uint64_t signal;
  delay_one_pe();
  for (long i = 0; i < kEach; i++) {
    tickets += shmem_long_atomic_fetch_inc(&counter, pes() - 1);
    shmem_signal_add(&signal, 3, 0);
  }
  shmem_barrier_all();
  shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &all_tickets, &tickets, 1);
  const long total = kEach * pes();
  REQUIRE(all_tickets == total * (total - 1) / 2);
  REQUIRE(CALL(shmem_signal_fetch)(&signal) ==
          (me() == 0 ? 3 * static_cast<std::uint64_t>(total) : 0));
}

}  // namespace
}  // namespace checks
