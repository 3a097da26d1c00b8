// Every generic name on every type that it serves. As C++ this file tries the overloads. A name
// that picked another type's call would not compile, and one that picked another verb fails here.
#include <shmem.h>

#include "require.h"

static int me, pes;
static shmem_ctx_t context;  // its team is the world reversed
static uint64_t flag;

// Each form is made with no context and with one, and aims at this PE.
#define DIRECT(name, ...) name(__VA_ARGS__, me)
#define BY_CONTEXT(name, ...) name(context, __VA_ARGS__, pes - 1 - me)

// The standard's lists, less the typedefs. The headers' own cannot serve, as a macro does not
// expand inside itself.
// clang-format off
#define BOTH_WAYS(T, CHECK) { CHECK(T, DIRECT) } { CHECK(T, BY_CONTEXT) }
#define ONE_WAY(T, CHECK) { CHECK(T) }
#define UNSIGNED_TYPES(X, C) X(unsigned, C) X(unsigned long, C) X(unsigned long long, C)
#define AMO_TYPES(X, C) X(int, C) X(long, C) X(long long, C) UNSIGNED_TYPES(X, C)
#define EXTENDED_AMO_TYPES(X, C) AMO_TYPES(X, C) X(float, C) X(double, C)
#define BITWISE_AMO_TYPES(X, C) UNSIGNED_TYPES(X, C) X(int32_t, C) X(int64_t, C)
#define WAIT_TYPES(X, C) AMO_TYPES(X, C) X(short, C) X(unsigned short, C)
#define RMA_TYPES(X, C) WAIT_TYPES(X, C) X(float, C) X(double, C) X(long double, C) \
  X(char, C) X(signed char, C) X(unsigned char, C)
#define ARITHMETIC_TYPES(X, C) RMA_TYPES(X, C) \
  X(sundog_complex_float, C) X(sundog_complex_double, C)
#define BITWISE_TYPES(X, C) BITWISE_AMO_TYPES(X, C) \
  X(int8_t, C) X(int16_t, C) X(unsigned char, C) X(unsigned short, C)
// clang-format on

static void complete(void) {
  shmem_ctx_quiet(context);
  shmem_quiet();
}

#define THEN(condition) complete(), REQUIRE(condition)

#define TRANSFERS(T, ON)                                                          \
  static T a[4];                                                                  \
  static const T b[4] = {1, 2, 3, 4};                                             \
  ON(shmem_p, a, 9), THEN(ON(shmem_g, a) == 9 && ON(shmem_g, b + 3) == 4);        \
  ON(shmem_put, a, b, 2), THEN(a[1] == 2);                                        \
  ON(shmem_put_nbi, a, b + 1, 2), THEN(a[1] == 3);                                \
  ON(shmem_get, a, b + 2, 2), THEN(a[1] == 4);                                    \
  ON(shmem_get_nbi, a, b, 2), THEN(a[1] == 2);                                    \
  ON(shmem_iput, a, b, 3, 1, 2), THEN(a[3] == 2);                                 \
  ON(shmem_iget, a, b, 3, 2, 2), THEN(a[3] == 3);                                 \
  ON(shmem_ibput, a, b, 2, 2, 2, 2), THEN(a[3] == 4);                             \
  ON(shmem_ibget, a + 1, b, 3, 3, 3, 1), THEN(a[3] == 3);                         \
  ON(shmem_put_signal, a, b + 3, 1, &flag, 5, SHMEM_SIGNAL_SET), THEN(a[0] == 4); \
  ON(shmem_put_signal_nbi, a, b, 1, &flag, 5, SHMEM_SIGNAL_ADD), THEN(a[0] == 1 && flag == 10);

#define EXTENDED_AMOS(T, ON)                                                    \
  static T a;                                                                   \
  T old = 0;                                                                    \
  ON(shmem_atomic_set, &a, 1), THEN(ON(shmem_atomic_fetch, (const T*)&a) == 1); \
  ON(shmem_atomic_fetch_nbi, &old, &a), THEN(old == 1);                         \
  REQUIRE(ON(shmem_atomic_swap, &a, 2) == 1);                                   \
  ON(shmem_atomic_swap_nbi, &old, &a, 3), THEN(old == 2 && a == 3);

#define AMOS(T, ON)                                                    \
  static T a;                                                          \
  T old = 0;                                                           \
  ON(shmem_atomic_inc, &a), ON(shmem_atomic_add, &a, 3), THEN(a == 4); \
  REQUIRE(ON(shmem_atomic_fetch_inc, &a) == 4);                        \
  REQUIRE(ON(shmem_atomic_fetch_add, &a, 3) == 5);                     \
  REQUIRE(ON(shmem_atomic_compare_swap, &a, 8, 1) == 8);               \
  ON(shmem_atomic_fetch_inc_nbi, &old, &a), THEN(old == 1);            \
  ON(shmem_atomic_fetch_add_nbi, &old, &a, 2), THEN(old == 2);         \
  ON(shmem_atomic_compare_swap_nbi, &old, &a, 4, 7), THEN(old == 4 && a == 7);

#define BITWISE_AMO(ON, op, result)                                                 \
  a = 12, ON(shmem_atomic##op, &a, 10), THEN(a == result);                          \
  a = 12, old = ON(shmem_atomic_fetch##op, &a, 10), THEN(old == 12 && a == result); \
  a = 12, old = 0, ON(shmem_atomic_fetch##op##_nbi, &old, &a, 10), THEN(old == 12 && a == result);
#define BITWISE_AMOS(T, ON) \
  static T a, old;          \
  BITWISE_AMO(ON, _and, 8) BITWISE_AMO(ON, _or, 14) BITWISE_AMO(ON, _xor, 6)

#define OLD_EXTENDED_AMOS(T) \
  static T a;                \
  shmem_set(&a, 1, me), THEN(shmem_swap(&a, 2, me) == 1 && shmem_fetch(&a, me) == 2);

#define OLD_AMOS(T)                                      \
  static T a;                                            \
  shmem_inc(&a, me), shmem_add(&a, 3, me), THEN(a == 4); \
  REQUIRE(shmem_finc(&a, me) == 4 && shmem_fadd(&a, 3, me) == 5 && shmem_cswap(&a, 8, 1, me) == 8);

#define QUORUMS(form, wanted)                                                         \
  shmem_wait_until_all##form(a, 2, NULL, SHMEM_CMP_LE, wanted);                       \
  REQUIRE(shmem_wait_until_any##form(a, 2, NULL, SHMEM_CMP_EQ, wanted) == 1);         \
  REQUIRE(shmem_wait_until_some##form(a, 2, found, NULL, SHMEM_CMP_LE, wanted) == 2); \
  REQUIRE(shmem_test_all##form(a, 2, NULL, SHMEM_CMP_EQ, wanted) == 0);               \
  REQUIRE(shmem_test_any##form(a, 2, NULL, SHMEM_CMP_GT, wanted) == SIZE_MAX);        \
  REQUIRE(shmem_test_some##form(a, 2, found, NULL, SHMEM_CMP_GT, wanted) == 0);
#define WAITS(T)                                          \
  static T a[2] = {1, 2};                                 \
  const T values[2] = {3, 2};                             \
  size_t found[2];                                        \
  shmem_wait(a, 0), shmem_wait_until(a, SHMEM_CMP_EQ, 1); \
  REQUIRE(shmem_test(a, SHMEM_CMP_EQ, 2) == 0);           \
  QUORUMS(, 2) QUORUMS(_vector, values)

// These expect two PEs, whose sources begin with 3 and 5.
#define BUFFERS(T)             \
  typedef T Element;           \
  static T dest[4], source[4]; \
  for (int i = 0; i < 4; i++) source[i] = (T)(3 + 2 * me + 10 * i);
#define GIVES(name, index, result, ...)                             \
  REQUIRE(name(SHMEM_TEAM_WORLD, dest, source, __VA_ARGS__) == 0 && \
          dest[index] == (Element)(result));

#define MOVES(T)                                  \
  BUFFERS(T)                                      \
  GIVES(shmem_broadcast, 0, 5, 1, 1)              \
  GIVES(shmem_collect, 2, 15, 1 + me)             \
  GIVES(shmem_fcollect, 2, 5, 2)                  \
  GIVES(shmem_alltoall, 1, 5 + 10 * me, 1)        \
  GIVES(shmem_alltoalls, 3, 5 + 20 * me, 3, 2, 1) \
  GIVES(shmem_min_reduce, 0, 3, 1)                \
  GIVES(shmem_max_reduce, 0, 5, 1)
#define ARITHMETIC(T)                       \
  BUFFERS(T)                                \
  GIVES(shmem_sum_reduce, 0, 8, 1)          \
  GIVES(shmem_prod_reduce, 0, 15, 1)        \
  GIVES(shmem_sum_inscan, 0, 3 + 5 * me, 1) \
  GIVES(shmem_sum_exscan, 0, 3 * me, 1)
#define BITWISE(T) \
  BUFFERS(T)       \
  GIVES(shmem_and_reduce, 0, 1, 1) GIVES(shmem_or_reduce, 0, 7, 1) GIVES(shmem_xor_reduce, 0, 6, 1)

int main(void) {
  static long sync_array[SHMEM_BARRIER_SYNC_SIZE];
  shmem_team_t team;
  shmem_init();
  me = shmem_my_pe();
  pes = shmem_n_pes();
  REQUIRE(pes == 2 && shmem_team_split_strided(SHMEM_TEAM_WORLD, 1, -1, 2, NULL, 0, &team) == 0);
  REQUIRE(shmem_team_create_ctx(team, 0, &context) == 0);

  RMA_TYPES(BOTH_WAYS, TRANSFERS);
  EXTENDED_AMO_TYPES(BOTH_WAYS, EXTENDED_AMOS);
  AMO_TYPES(BOTH_WAYS, AMOS);
  BITWISE_AMO_TYPES(BOTH_WAYS, BITWISE_AMOS);
  EXTENDED_AMO_TYPES(ONE_WAY, OLD_EXTENDED_AMOS);
  AMO_TYPES(ONE_WAY, OLD_AMOS);
  WAIT_TYPES(ONE_WAY, WAITS);
  RMA_TYPES(ONE_WAY, MOVES);
  ARITHMETIC_TYPES(ONE_WAY, ARITHMETIC);
  BITWISE_TYPES(ONE_WAY, BITWISE);

  DIRECT(shmem_signal_set, &flag, 1), THEN(flag == 1);
  BY_CONTEXT(shmem_signal_set, &flag, 2), THEN(flag == 2);
  DIRECT(shmem_signal_add, &flag, 1), BY_CONTEXT(shmem_signal_add, &flag, 2), THEN(flag == 5);
  REQUIRE(shmem_sync(team) == 0);
  shmem_sync(0, 0, pes, sync_array);

  shmem_finalize();
  puts("passed generics");
  return 0;
}
