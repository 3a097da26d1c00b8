// Calls that one thread makes, checked by the same code on the host and in a kernel.
#pragma once

#include <nvshmemx.h>

#include <cstdint>

#include "harness.h"

namespace checks {

// The first wrong value. A kernel cannot report it, and goes on so that its peers do not hang.
struct Verdict {
  int line = 0;
  double got = 0;
  double want = 0;

  template <class Got, class Want>
  HOST_AND_DEVICE void expect(Got value, Want wanted, int at) {
    if (line != 0 || value == static_cast<Got>(wanted)) return;
    *this = {at, static_cast<double>(value), static_cast<double>(wanted)};
  }

  void require() const {
    if (line != 0) fail(text(__FILE__, ":", line, ": got ", got, ", not ", want));
  }
};

// Symmetric and zeroed. It is only ever reached through the API, so it may be on a GPU while the
// checks run on the host.
struct Scalars {
  static constexpr int kFlags = 4;

  char letters[3];
  short small;
  float single;
  double real;
  int integer;
  long wide;
  unsigned bits32;
  std::uint64_t bits64;
  int tickets;
  unsigned long ticket_sum;
  int turns_ended;
  int turns_drawn;
  int flags[kFlags];
  std::uint64_t signal;
};

class ScalarChecks {
 public:
  HOST_AND_DEVICE ScalarChecks(Scalars* scalars, int rounds)
      : s_(scalars),
        rounds_(rounds),
        me_(nvshmem_my_pe()),
        pes_(nvshmem_n_pes()),
        left_((me_ + pes_ - 1) % pes_),
        right_((me_ + 1) % pes_) {}

  HOST_AND_DEVICE Verdict run() {
    puts_and_gets();
    atomics();
    contended_atomics();
    comparisons();
    sets_of_flags();
    signals();
    return verdict_;
  }

 private:
#define EXPECT(got, want) verdict_.expect(got, want, __LINE__)

  HOST_AND_DEVICE void puts_and_gets() {
    nvshmem_char_p(&s_->letters[1], static_cast<char>('a' + me_), right_);
    nvshmem_short_p(&s_->small, static_cast<short>(-me_ - 1), right_);
    nvshmem_float_p(&s_->single, static_cast<float>(me_) + 0.5F, right_);
    nvshmem_double_p(&s_->real, me_ + 0.1, right_);
    nvshmem_barrier_all();
    EXPECT(nvshmem_char_g(&s_->letters[0], me_), 0);
    EXPECT(nvshmem_char_g(&s_->letters[1], me_), 'a' + left_);
    EXPECT(nvshmem_char_g(&s_->letters[2], me_), 0);
    EXPECT(nvshmem_short_g(&s_->small, me_), -left_ - 1);
    EXPECT(nvshmem_float_g(&s_->single, right_), me_ + 0.5);
    EXPECT(nvshmem_double_g(&s_->real, right_), me_ + 0.1);
    nvshmem_barrier_all();
  }

  // Each PE has its right neighbour's variables to itself. Every call that returns a value also
  // checks the one before it.
  HOST_AND_DEVICE void atomics() {
#define ARITHMETIC(name, variable, start)                                                   \
  nvshmem_##name##_atomic_set(variable, start, right_);                                     \
  nvshmem_fence();                                                                          \
  EXPECT(nvshmem_##name##_atomic_fetch_add(variable, -7, right_), start);                   \
  EXPECT(nvshmem_##name##_atomic_fetch_inc(variable, right_), start - 7);                   \
  nvshmem_##name##_atomic_add(variable, 10, right_);                                        \
  nvshmem_##name##_atomic_inc(variable, right_);                                            \
  nvshmem_quiet();                                                                          \
  EXPECT(nvshmem_##name##_atomic_compare_swap(variable, start, 1, right_), start + 5);      \
  EXPECT(nvshmem_##name##_atomic_compare_swap(variable, start + 5, -2, right_), start + 5); \
  EXPECT(nvshmem_##name##_atomic_swap(variable, 3, right_), -2);                            \
  EXPECT(nvshmem_##name##_atomic_fetch(variable, right_), 3)
#define BITWISE(name, variable, unit)                                                \
  EXPECT(nvshmem_##name##_atomic_fetch_or(variable, 12 * unit, right_), 0);          \
  EXPECT(nvshmem_##name##_atomic_fetch_and(variable, 10 * unit, right_), 12 * unit); \
  EXPECT(nvshmem_##name##_atomic_fetch_xor(variable, 11 * unit, right_), 8 * unit);  \
  nvshmem_##name##_atomic_or(variable, 6 * unit, right_);                            \
  nvshmem_fence();                                                                   \
  nvshmem_##name##_atomic_and(variable, 14 * unit, right_);                          \
  nvshmem_fence();                                                                   \
  nvshmem_##name##_atomic_xor(variable, 3 * unit, right_);                           \
  nvshmem_quiet();                                                                   \
  EXPECT(nvshmem_##name##_atomic_fetch(variable, right_), 5 * unit)
    ARITHMETIC(int, &s_->integer, 100);
    ARITHMETIC(long, &s_->wide, (1L << 32));  // borrows and carries between the halves
    BITWISE(uint, &s_->bits32, (1U << 28));
    BITWISE(uint64, &s_->bits64, (std::uint64_t{1} << 60));
#undef BITWISE
#undef ARITHMETIC
    EXPECT(nvshmem_float_atomic_swap(&s_->single, -1.25F, right_), me_ + 0.5);
    EXPECT(nvshmem_float_atomic_fetch(&s_->single, right_), -1.25);
    nvshmem_double_atomic_set(&s_->real, 1e300, right_);
    nvshmem_quiet();
    EXPECT(nvshmem_double_atomic_fetch(&s_->real, right_), 1e300);
    nvshmem_barrier_all();
  }

  // All PEs draw tickets from PE 0, then take turns at a plain counter in the order of their draws.
  HOST_AND_DEVICE void contended_atomics() {
    unsigned long sum = 0;
    for (int i = 0; i < rounds_; i++) sum += nvshmem_int_atomic_fetch_inc(&s_->tickets, 0);
    nvshmem_ulong_atomic_add(&s_->ticket_sum, sum, 0);

    const int turn = nvshmem_int_atomic_fetch_inc(&s_->turns_drawn, pes_ - 1);
    nvshmem_int_wait_until(&s_->turns_ended, NVSHMEM_CMP_EQ, turn);
    nvshmem_short_p(&s_->small, turn == 0 ? 1 : nvshmem_short_g(&s_->small, 0) + 1, 0);
    nvshmem_quiet();
    for (int pe = 0; pe < pes_; pe++) nvshmem_int_atomic_inc(&s_->turns_ended, pe);
    nvshmem_barrier_all();

    const unsigned long tickets = static_cast<unsigned long>(rounds_) * pes_;
    EXPECT(nvshmem_int_g(&s_->tickets, 0), tickets);
    EXPECT(nvshmem_ulong_g(&s_->ticket_sum, 0), tickets * (tickets - 1) / 2);
    EXPECT(nvshmem_short_g(&s_->small, 0), pes_);
    nvshmem_barrier_all();
  }

  HOST_AND_DEVICE void comparisons() {
    nvshmem_short_p(&s_->small, -5, right_);
    nvshmem_short_wait_until(&s_->small, NVSHMEM_CMP_EQ, -5);
    nvshmem_barrier_all();
    for (short other = -6; other <= 1; other++) {
      EXPECT(nvshmem_short_test(&s_->small, NVSHMEM_CMP_EQ, other), -5 == other);
      EXPECT(nvshmem_short_test(&s_->small, NVSHMEM_CMP_NE, other), -5 != other);
      EXPECT(nvshmem_short_test(&s_->small, NVSHMEM_CMP_GT, other), -5 > other);
      EXPECT(nvshmem_short_test(&s_->small, NVSHMEM_CMP_GE, other), -5 >= other);
      EXPECT(nvshmem_short_test(&s_->small, NVSHMEM_CMP_LT, other), -5 < other);
      EXPECT(nvshmem_short_test(&s_->small, NVSHMEM_CMP_LE, other), -5 <= other);
    }
    nvshmem_uint_p(&s_->bits32, ~0U, right_);
    nvshmem_uint_wait_until(&s_->bits32, NVSHMEM_CMP_GT, 1U << 31);
    EXPECT(nvshmem_uint_test(&s_->bits32, NVSHMEM_CMP_GT, 1), 1);  // not compared as signed
  }

  HOST_AND_DEVICE void sets_of_flags() {
    constexpr int kCount = Scalars::kFlags;
    constexpr int kEqual = NVSHMEM_CMP_EQ;
    constexpr int kAbove = NVSHMEM_CMP_GT;
    int* flags = s_->flags;
    const int skip_all[kCount] = {1, 1, 1, 1};
    const int skip_even[kCount] = {1, 0, 1, 0};
    const int skip_one[kCount] = {0, 1, 0, 0};
    int values[kCount] = {9, 7, 9, 8};
    size_t found[kCount] = {};

    EXPECT(nvshmem_int_test_any(flags, kCount, nullptr, kAbove, 0), SIZE_MAX);
    EXPECT(nvshmem_int_test_some(flags, kCount, found, nullptr, kAbove, 0), 0);
    EXPECT(nvshmem_int_wait_until_any(flags, kCount, skip_all, kAbove, 0), SIZE_MAX);
    EXPECT(nvshmem_int_wait_until_some(flags, 0, found, nullptr, kAbove, 0), 0);
    nvshmem_barrier_all();

    nvshmem_int_p(&flags[1], 7, right_);
    nvshmem_fence();
    nvshmem_int_p(&flags[3], 8, right_);
    EXPECT(nvshmem_int_wait_until_any(flags, kCount, skip_one, kAbove, 0), 3);
    EXPECT(nvshmem_int_test(&flags[1], kEqual, 7), 1);  // the fence ordered the two
    nvshmem_int_wait_until_all(flags, kCount, skip_even, kAbove, 0);
    nvshmem_int_wait_until_all_vector(flags, kCount, skip_even, kEqual, values);

    EXPECT(nvshmem_int_test_all(flags, kCount, nullptr, kAbove, 0), 0);
    EXPECT(nvshmem_int_test_all(flags, kCount, skip_even, kAbove, 0), 1);
    EXPECT(nvshmem_int_test_all_vector(flags, kCount, nullptr, kEqual, values), 0);
    EXPECT(nvshmem_int_test_any(flags, kCount, nullptr, kEqual, 7), 1);
    EXPECT(nvshmem_int_test_any_vector(flags, kCount, skip_one, kEqual, values), 3);
    EXPECT(nvshmem_int_wait_until_any_vector(flags, kCount, skip_one, kEqual, values), 3);
    EXPECT(nvshmem_int_wait_until_some(flags, kCount, found, nullptr, kAbove, 0), 2);
    EXPECT(1 << found[0] | 1 << found[1], 0b1010);
    EXPECT(nvshmem_int_wait_until_some_vector(flags, kCount, found, skip_one, kEqual, values), 1);
    EXPECT(found[0], 3);
    EXPECT(nvshmem_int_test_some_vector(flags, kCount, found, nullptr, kEqual, values), 2);
  }

  HOST_AND_DEVICE void signals() {
    for (int pe = 0; pe < pes_; pe++) {
      nvshmemx_signal_op(&s_->signal, me_ + 1, NVSHMEM_SIGNAL_ADD, pe);
    }
    const int total = pes_ * (pes_ + 1) / 2;
    EXPECT(nvshmem_signal_wait_until(&s_->signal, NVSHMEM_CMP_GE, total), total);
    EXPECT(nvshmem_signal_fetch(&s_->signal), total);
    nvshmem_barrier_all();
  }

#undef EXPECT

  Scalars* s_;
  int rounds_;
  int me_;
  int pes_;
  int left_;
  int right_;
  Verdict verdict_;
};

}  // namespace checks
