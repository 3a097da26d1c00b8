/* The generic calls of C11. Each picks a typed call by the pointer that follows the context or the
 * team, if there is one. */
#pragma once

#include "sundog/openshmem/table.h"

/* Never defined. A generic call on a type that it does not serve fails to compile, with this name
 * in the message. */
void shmem_has_no_such_call_for_this_type(void);

/* clang-format off */
#define SUNDOG_SHMEM_FIRST(first, ...) (first)
#define SUNDOG_SHMEM_SECOND(first, second, ...) (second)
#define SUNDOG_SHMEM_CASE(name, T, suffix) T*: shmem##name##suffix, const T*: shmem##name##suffix,
#define SUNDOG_SHMEM_CTX_CASE(name, T, suffix) \
  T*: shmem_ctx##name##suffix, const T*: shmem_ctx##name##suffix,
#define SUNDOG_SHMEM_SELECT(PICK, TYPES, CASE, suffix, ...)             \
  _Generic(PICK(__VA_ARGS__, 0), TYPES(CASE, SUNDOG_SHMEM_OMIT, suffix) \
           default: shmem_has_no_such_call_for_this_type)
#define SUNDOG_SHMEM_IF_FIRST_IS(Handle, chosen, otherwise, ...) \
  _Generic(SUNDOG_SHMEM_FIRST(__VA_ARGS__, 0), Handle: chosen, default: otherwise)(__VA_ARGS__)

#define SUNDOG_SHMEM_BY_FIRST(TYPES, suffix, ...)                                        \
  SUNDOG_SHMEM_SELECT(SUNDOG_SHMEM_FIRST, TYPES, SUNDOG_SHMEM_CASE, suffix, __VA_ARGS__) \
  (__VA_ARGS__)
#define SUNDOG_SHMEM_AFTER_TEAM(TYPES, suffix, ...)                                       \
  SUNDOG_SHMEM_SELECT(SUNDOG_SHMEM_SECOND, TYPES, SUNDOG_SHMEM_CASE, suffix, __VA_ARGS__) \
  (__VA_ARGS__)
#define SUNDOG_SHMEM_AFTER_ANY_CTX(TYPES, suffix, ...)                                             \
  SUNDOG_SHMEM_IF_FIRST_IS(shmem_ctx_t,                                                            \
      SUNDOG_SHMEM_SELECT(SUNDOG_SHMEM_SECOND, TYPES, SUNDOG_SHMEM_CTX_CASE, suffix, __VA_ARGS__), \
      SUNDOG_SHMEM_SELECT(SUNDOG_SHMEM_FIRST, TYPES, SUNDOG_SHMEM_CASE, suffix, __VA_ARGS__),      \
      __VA_ARGS__)

/* These share their names with functions, which serve unless the first argument is a handle. */
#define shmem_sync(...) \
  SUNDOG_SHMEM_IF_FIRST_IS(shmem_team_t, shmem_team_sync, shmem_sync, __VA_ARGS__)
#define shmem_signal_set(...) \
  SUNDOG_SHMEM_IF_FIRST_IS(shmem_ctx_t, shmem_ctx_signal_set, shmem_signal_set, __VA_ARGS__)
#define shmem_signal_add(...) \
  SUNDOG_SHMEM_IF_FIRST_IS(shmem_ctx_t, shmem_ctx_signal_add, shmem_signal_add, __VA_ARGS__)

#define shmem_p(...) SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_RMA_TYPES, _p, __VA_ARGS__)
#define shmem_g(...) SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_RMA_TYPES, _g, __VA_ARGS__)
#define shmem_put(...) SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_RMA_TYPES, _put, __VA_ARGS__)
#define shmem_put_nbi(...) SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_RMA_TYPES, _put_nbi, __VA_ARGS__)
#define shmem_get(...) SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_RMA_TYPES, _get, __VA_ARGS__)
#define shmem_get_nbi(...) SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_RMA_TYPES, _get_nbi, __VA_ARGS__)
#define shmem_put_signal(...) \
  SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_RMA_TYPES, _put_signal, __VA_ARGS__)
#define shmem_put_signal_nbi(...) \
  SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_RMA_TYPES, _put_signal_nbi, __VA_ARGS__)
#define shmem_iput(...) SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_RMA_TYPES, _iput, __VA_ARGS__)
#define shmem_iget(...) SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_RMA_TYPES, _iget, __VA_ARGS__)
#define shmem_ibput(...) SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_RMA_TYPES, _ibput, __VA_ARGS__)
#define shmem_ibget(...) SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_RMA_TYPES, _ibget, __VA_ARGS__)

#define shmem_atomic_set(...) \
  SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_EXTENDED_AMO_TYPES, _atomic_set, __VA_ARGS__)
#define shmem_atomic_fetch(...) \
  SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_EXTENDED_AMO_TYPES, _atomic_fetch, __VA_ARGS__)
#define shmem_atomic_fetch_nbi(...) \
  SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_EXTENDED_AMO_TYPES, _atomic_fetch_nbi, __VA_ARGS__)
#define shmem_atomic_swap(...) \
  SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_EXTENDED_AMO_TYPES, _atomic_swap, __VA_ARGS__)
#define shmem_atomic_swap_nbi(...) \
  SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_EXTENDED_AMO_TYPES, _atomic_swap_nbi, __VA_ARGS__)
#define shmem_atomic_inc(...) \
  SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_AMO_TYPES, _atomic_inc, __VA_ARGS__)
#define shmem_atomic_add(...) \
  SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_AMO_TYPES, _atomic_add, __VA_ARGS__)
#define shmem_atomic_fetch_inc(...) \
  SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_AMO_TYPES, _atomic_fetch_inc, __VA_ARGS__)
#define shmem_atomic_fetch_inc_nbi(...) \
  SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_AMO_TYPES, _atomic_fetch_inc_nbi, __VA_ARGS__)
#define shmem_atomic_fetch_add(...) \
  SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_AMO_TYPES, _atomic_fetch_add, __VA_ARGS__)
#define shmem_atomic_fetch_add_nbi(...) \
  SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_AMO_TYPES, _atomic_fetch_add_nbi, __VA_ARGS__)
#define shmem_atomic_compare_swap(...) \
  SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_AMO_TYPES, _atomic_compare_swap, __VA_ARGS__)
#define shmem_atomic_compare_swap_nbi(...) \
  SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_AMO_TYPES, _atomic_compare_swap_nbi, __VA_ARGS__)
#define shmem_atomic_and(...) \
  SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_BITWISE_AMO_TYPES, _atomic_and, __VA_ARGS__)
#define shmem_atomic_or(...) \
  SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_BITWISE_AMO_TYPES, _atomic_or, __VA_ARGS__)
#define shmem_atomic_xor(...) \
  SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_BITWISE_AMO_TYPES, _atomic_xor, __VA_ARGS__)
#define shmem_atomic_fetch_and(...) \
  SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_BITWISE_AMO_TYPES, _atomic_fetch_and, __VA_ARGS__)
#define shmem_atomic_fetch_and_nbi(...) \
  SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_BITWISE_AMO_TYPES, _atomic_fetch_and_nbi, __VA_ARGS__)
#define shmem_atomic_fetch_or(...) \
  SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_BITWISE_AMO_TYPES, _atomic_fetch_or, __VA_ARGS__)
#define shmem_atomic_fetch_or_nbi(...) \
  SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_BITWISE_AMO_TYPES, _atomic_fetch_or_nbi, __VA_ARGS__)
#define shmem_atomic_fetch_xor(...) \
  SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_BITWISE_AMO_TYPES, _atomic_fetch_xor, __VA_ARGS__)
#define shmem_atomic_fetch_xor_nbi(...) \
  SUNDOG_SHMEM_AFTER_ANY_CTX(SUNDOG_SHMEM_BITWISE_AMO_TYPES, _atomic_fetch_xor_nbi, __VA_ARGS__)

#define shmem_wait_until(...) \
  SUNDOG_SHMEM_BY_FIRST(SUNDOG_SHMEM_WAIT_TYPES, _wait_until, __VA_ARGS__)
#define shmem_wait_until_all(...) \
  SUNDOG_SHMEM_BY_FIRST(SUNDOG_SHMEM_WAIT_TYPES, _wait_until_all, __VA_ARGS__)
#define shmem_wait_until_any(...) \
  SUNDOG_SHMEM_BY_FIRST(SUNDOG_SHMEM_WAIT_TYPES, _wait_until_any, __VA_ARGS__)
#define shmem_wait_until_some(...) \
  SUNDOG_SHMEM_BY_FIRST(SUNDOG_SHMEM_WAIT_TYPES, _wait_until_some, __VA_ARGS__)
#define shmem_wait_until_all_vector(...) \
  SUNDOG_SHMEM_BY_FIRST(SUNDOG_SHMEM_WAIT_TYPES, _wait_until_all_vector, __VA_ARGS__)
#define shmem_wait_until_any_vector(...) \
  SUNDOG_SHMEM_BY_FIRST(SUNDOG_SHMEM_WAIT_TYPES, _wait_until_any_vector, __VA_ARGS__)
#define shmem_wait_until_some_vector(...) \
  SUNDOG_SHMEM_BY_FIRST(SUNDOG_SHMEM_WAIT_TYPES, _wait_until_some_vector, __VA_ARGS__)
#define shmem_test(...) SUNDOG_SHMEM_BY_FIRST(SUNDOG_SHMEM_WAIT_TYPES, _test, __VA_ARGS__)
#define shmem_test_all(...) SUNDOG_SHMEM_BY_FIRST(SUNDOG_SHMEM_WAIT_TYPES, _test_all, __VA_ARGS__)
#define shmem_test_any(...) SUNDOG_SHMEM_BY_FIRST(SUNDOG_SHMEM_WAIT_TYPES, _test_any, __VA_ARGS__)
#define shmem_test_some(...) SUNDOG_SHMEM_BY_FIRST(SUNDOG_SHMEM_WAIT_TYPES, _test_some, __VA_ARGS__)
#define shmem_test_all_vector(...) \
  SUNDOG_SHMEM_BY_FIRST(SUNDOG_SHMEM_WAIT_TYPES, _test_all_vector, __VA_ARGS__)
#define shmem_test_any_vector(...) \
  SUNDOG_SHMEM_BY_FIRST(SUNDOG_SHMEM_WAIT_TYPES, _test_any_vector, __VA_ARGS__)
#define shmem_test_some_vector(...) \
  SUNDOG_SHMEM_BY_FIRST(SUNDOG_SHMEM_WAIT_TYPES, _test_some_vector, __VA_ARGS__)

#define shmem_broadcast(...) \
  SUNDOG_SHMEM_AFTER_TEAM(SUNDOG_SHMEM_RMA_TYPES, _broadcast, __VA_ARGS__)
#define shmem_collect(...) SUNDOG_SHMEM_AFTER_TEAM(SUNDOG_SHMEM_RMA_TYPES, _collect, __VA_ARGS__)
#define shmem_fcollect(...) SUNDOG_SHMEM_AFTER_TEAM(SUNDOG_SHMEM_RMA_TYPES, _fcollect, __VA_ARGS__)
#define shmem_alltoall(...) SUNDOG_SHMEM_AFTER_TEAM(SUNDOG_SHMEM_RMA_TYPES, _alltoall, __VA_ARGS__)
#define shmem_alltoalls(...) \
  SUNDOG_SHMEM_AFTER_TEAM(SUNDOG_SHMEM_RMA_TYPES, _alltoalls, __VA_ARGS__)
#define shmem_min_reduce(...) \
  SUNDOG_SHMEM_AFTER_TEAM(SUNDOG_SHMEM_RMA_TYPES, _min_reduce, __VA_ARGS__)
#define shmem_max_reduce(...) \
  SUNDOG_SHMEM_AFTER_TEAM(SUNDOG_SHMEM_RMA_TYPES, _max_reduce, __VA_ARGS__)
#define shmem_and_reduce(...) \
  SUNDOG_SHMEM_AFTER_TEAM(SUNDOG_SHMEM_BITWISE_TYPES, _and_reduce, __VA_ARGS__)
#define shmem_or_reduce(...) \
  SUNDOG_SHMEM_AFTER_TEAM(SUNDOG_SHMEM_BITWISE_TYPES, _or_reduce, __VA_ARGS__)
#define shmem_xor_reduce(...) \
  SUNDOG_SHMEM_AFTER_TEAM(SUNDOG_SHMEM_BITWISE_TYPES, _xor_reduce, __VA_ARGS__)
#define shmem_sum_reduce(...) \
  SUNDOG_SHMEM_AFTER_TEAM(SUNDOG_SHMEM_ARITHMETIC_TYPES, _sum_reduce, __VA_ARGS__)
#define shmem_prod_reduce(...) \
  SUNDOG_SHMEM_AFTER_TEAM(SUNDOG_SHMEM_ARITHMETIC_TYPES, _prod_reduce, __VA_ARGS__)
#define shmem_sum_inscan(...) \
  SUNDOG_SHMEM_AFTER_TEAM(SUNDOG_SHMEM_ARITHMETIC_TYPES, _sum_inscan, __VA_ARGS__)
#define shmem_sum_exscan(...) \
  SUNDOG_SHMEM_AFTER_TEAM(SUNDOG_SHMEM_ARITHMETIC_TYPES, _sum_exscan, __VA_ARGS__)

/* Deprecated. */
#define shmem_fetch(...) SUNDOG_SHMEM_BY_FIRST(SUNDOG_SHMEM_EXTENDED_AMO_TYPES, _fetch, __VA_ARGS__)
#define shmem_set(...) SUNDOG_SHMEM_BY_FIRST(SUNDOG_SHMEM_EXTENDED_AMO_TYPES, _set, __VA_ARGS__)
#define shmem_swap(...) SUNDOG_SHMEM_BY_FIRST(SUNDOG_SHMEM_EXTENDED_AMO_TYPES, _swap, __VA_ARGS__)
#define shmem_cswap(...) SUNDOG_SHMEM_BY_FIRST(SUNDOG_SHMEM_AMO_TYPES, _cswap, __VA_ARGS__)
#define shmem_inc(...) SUNDOG_SHMEM_BY_FIRST(SUNDOG_SHMEM_AMO_TYPES, _inc, __VA_ARGS__)
#define shmem_finc(...) SUNDOG_SHMEM_BY_FIRST(SUNDOG_SHMEM_AMO_TYPES, _finc, __VA_ARGS__)
#define shmem_add(...) SUNDOG_SHMEM_BY_FIRST(SUNDOG_SHMEM_AMO_TYPES, _add, __VA_ARGS__)
#define shmem_fadd(...) SUNDOG_SHMEM_BY_FIRST(SUNDOG_SHMEM_AMO_TYPES, _fadd, __VA_ARGS__)
#define shmem_wait(...) SUNDOG_SHMEM_BY_FIRST(SUNDOG_SHMEM_WAIT_TYPES, _wait, __VA_ARGS__)
/* clang-format on */
