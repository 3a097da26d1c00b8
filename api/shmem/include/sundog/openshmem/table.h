/* Every call of OpenSHMEM. The declarations, the profiling names, the C++ overloads and the
 * library's definitions all come from here, by what the user of the table makes of a row:
 *
 *   ROW(result, prefix, name, suffix, (parameters), (arguments), meaning)
 *
 * The symbol is prefix, name and suffix joined, where `name` is that of a type, or empty. The
 * meaning is an expression on `call`, which is an openshmem::Call. */
#pragma once

#include "sundog/openshmem/type_lists.h"

/* clang-format off */

/* ---- The forms of a row ---- */

#define SUNDOG_SHMEM_OPEN(...) __VA_ARGS__

/* A call that has no type, and so no overload that would need its arguments. */
#define SUNDOG_SHMEM_UNTYPED(ROW, result, symbol, parameters, ...) \
  ROW(result, symbol, , , parameters, , __VA_ARGS__)

/* In the rest, the last part is a member of Call that takes the arguments. */
#define SUNDOG_SHMEM_PLAIN(ROW, result, name, suffix, parameters, arguments, ...) \
  ROW(result, shmem, name, suffix, parameters, arguments, call.__VA_ARGS__ arguments)

/* A call on another PE's memory, and its twin that counts `pe` in the team of a context. */
#define SUNDOG_SHMEM_REMOTE(ROW, result, name, suffix, parameters, arguments, ...)      \
  SUNDOG_SHMEM_PLAIN(ROW, result, name, suffix, parameters, arguments, __VA_ARGS__)     \
  ROW(result, shmem_ctx, name, suffix, (shmem_ctx_t ctx, SUNDOG_SHMEM_OPEN parameters), \
      (ctx, SUNDOG_SHMEM_OPEN arguments), pe = call.world_pe(ctx, pe), call.__VA_ARGS__ arguments)

#define SUNDOG_SHMEM_ON_TEAM(ROW, name, suffix, parameters, arguments, ...)        \
  ROW(int, shmem, name, suffix, (shmem_team_t team, SUNDOG_SHMEM_OPEN parameters), \
      (team, SUNDOG_SHMEM_OPEN arguments),                                         \
      call.__VA_ARGS__(handle_of(team), SUNDOG_SHMEM_OPEN arguments))

#define SUNDOG_SHMEM_SET int PE_start, int logPE_stride, int PE_size
#define SUNDOG_SHMEM_SET_TEAM call.active_set(PE_start, logPE_stride, PE_size, pSync)
#define SUNDOG_SHMEM_ON_SET(ROW, symbol, parameters, arguments, ...) \
  SUNDOG_SHMEM_UNTYPED(ROW, void, symbol,                            \
      (SUNDOG_SHMEM_OPEN parameters, SUNDOG_SHMEM_SET, long* pSync), \
      call.__VA_ARGS__(SUNDOG_SHMEM_SET_TEAM, SUNDOG_SHMEM_OPEN arguments))

/* ---- Transfers ---- */

#define SUNDOG_SHMEM_BULK(ROW, name, suffix, T, ...)                                              \
  SUNDOG_SHMEM_REMOTE(ROW, void, name, suffix, (T* dest, const T* source, size_t nelems, int pe), \
      (dest, source, nelems, pe), __VA_ARGS__)
#define SUNDOG_SHMEM_SIGNALLING(ROW, name, suffix, T, ...)                              \
  SUNDOG_SHMEM_REMOTE(ROW, void, name, suffix,                                          \
      (T* dest, const T* source, size_t nelems, uint64_t* sig_addr, uint64_t sig_value, \
       int sig_op, int pe), (dest, source, nelems, sig_addr, sig_value, sig_op, pe), __VA_ARGS__)
#define SUNDOG_SHMEM_CONTIGUOUS(ROW, name, unit, T, width)                                   \
  SUNDOG_SHMEM_BULK(ROW, name, _put##unit, T, put_n<width, kOnReturn>)                       \
  SUNDOG_SHMEM_BULK(ROW, name, _get##unit, T, get_n<width, kOnReturn>)                       \
  SUNDOG_SHMEM_BULK(ROW, name, _put##unit##_nbi, T, put_n<width, kOnQuiet>)                  \
  SUNDOG_SHMEM_BULK(ROW, name, _get##unit##_nbi, T, get_n<width, kOnQuiet>)                  \
  SUNDOG_SHMEM_SIGNALLING(ROW, name, _put##unit##_signal, T, put_signal_n<width, kOnReturn>) \
  SUNDOG_SHMEM_SIGNALLING(ROW, name, _put##unit##_signal_nbi, T, put_signal_n<width, kOnQuiet>)
#define SUNDOG_SHMEM_STRIDED(ROW, name, verb, unit, T, width)                                \
  SUNDOG_SHMEM_REMOTE(ROW, void, name, _i##verb##unit,                                       \
      (T* dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, int pe),       \
      (dest, source, dst, sst, nelems, pe), i##verb<width>)                                  \
  SUNDOG_SHMEM_REMOTE(ROW, void, name, _ib##verb##unit,                                      \
      (T* dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t bsize, size_t nblocks, \
       int pe), (dest, source, dst, sst, bsize, nblocks, pe), ib##verb<width>)
#define SUNDOG_SHMEM_ARRAYS(ROW, name, unit, T, width) \
  SUNDOG_SHMEM_CONTIGUOUS(ROW, name, unit, T, width)   \
  SUNDOG_SHMEM_STRIDED(ROW, name, put, unit, T, width) \
  SUNDOG_SHMEM_STRIDED(ROW, name, get, unit, T, width)
#define SUNDOG_SHMEM_TRANSFERS(name, T, ROW)                                                 \
  SUNDOG_SHMEM_REMOTE(ROW, void, name, _p, (T* dest, T value, int pe), (dest, value, pe),    \
      put_one<T>)                                                                            \
  SUNDOG_SHMEM_REMOTE(ROW, T, name, _g, (const T* source, int pe), (source, pe), get_one<T>) \
  SUNDOG_SHMEM_ARRAYS(ROW, name, , T, sizeof(T))

/* ---- Atomics ---- */

/* A mapped peer answers at once, so the non-blocking form only returns its result differently. */
#define SUNDOG_SHMEM_FETCHING(ROW, name, suffix, T, parameters, arguments, ...)         \
  SUNDOG_SHMEM_REMOTE(ROW, T, name, suffix, parameters, arguments, __VA_ARGS__)         \
  ROW(void, shmem, name, suffix##_nbi, (T* fetch, SUNDOG_SHMEM_OPEN parameters),        \
      (fetch, SUNDOG_SHMEM_OPEN arguments),                                             \
      call.later(fetch) = (call.mark(Trait::kNonBlocking), call.__VA_ARGS__ arguments)) \
  ROW(void, shmem_ctx, name, suffix##_nbi,                                              \
      (shmem_ctx_t ctx, T* fetch, SUNDOG_SHMEM_OPEN parameters),                        \
      (ctx, fetch, SUNDOG_SHMEM_OPEN arguments), pe = call.world_pe(ctx, pe),           \
      call.later(fetch) = (call.mark(Trait::kNonBlocking), call.__VA_ARGS__ arguments))
#define SUNDOG_SHMEM_UPDATES(ROW, name, op, T, Op)                                                 \
  SUNDOG_SHMEM_REMOTE(ROW, void, name, _atomic##op, (T* dest, T value, int pe), (dest, value, pe), \
      update<Update::Op, T>)                                                                       \
  SUNDOG_SHMEM_FETCHING(ROW, name, _atomic_fetch##op, T, (T* dest, T value, int pe),               \
      (dest, value, pe), fetch_update<Update::Op, T>)
#define SUNDOG_SHMEM_EXTENDED_AMOS(name, T, ROW)                                                   \
  SUNDOG_SHMEM_FETCHING(ROW, name, _atomic_fetch, T, (const T* source, int pe), (source, pe),      \
      load<T>)                                                                                     \
  SUNDOG_SHMEM_REMOTE(ROW, void, name, _atomic_set, (T* dest, T value, int pe), (dest, value, pe), \
      store<T>)                                                                                    \
  SUNDOG_SHMEM_FETCHING(ROW, name, _atomic_swap, T, (T* dest, T value, int pe), (dest, value, pe), \
      fetch_update<Update::kSwap, T>)
#define SUNDOG_SHMEM_AMOS(name, T, ROW)                                                          \
  SUNDOG_SHMEM_FETCHING(ROW, name, _atomic_compare_swap, T, (T* dest, T cond, T value, int pe),  \
      (dest, cond, value, pe), compare_swap<T>)                                                  \
  SUNDOG_SHMEM_REMOTE(ROW, void, name, _atomic_inc, (T* dest, int pe), (dest, pe), increment<T>) \
  SUNDOG_SHMEM_FETCHING(ROW, name, _atomic_fetch_inc, T, (T* dest, int pe), (dest, pe),          \
      fetch_increment<T>)                                                                        \
  SUNDOG_SHMEM_UPDATES(ROW, name, _add, T, kAdd)
#define SUNDOG_SHMEM_BITWISE_AMOS(name, T, ROW)  \
  SUNDOG_SHMEM_UPDATES(ROW, name, _and, T, kAnd) \
  SUNDOG_SHMEM_UPDATES(ROW, name, _or, T, kOr)   \
  SUNDOG_SHMEM_UPDATES(ROW, name, _xor, T, kXor)
#define SUNDOG_SHMEM_SIGNALS(ROW)                                                                 \
  SUNDOG_SHMEM_REMOTE(ROW, void, , _signal_set, (uint64_t* sig_addr, uint64_t sig_value, int pe), \
      (sig_addr, sig_value, pe), signal_by<SHMEM_SIGNAL_SET>)                                     \
  SUNDOG_SHMEM_REMOTE(ROW, void, , _signal_add, (uint64_t* sig_addr, uint64_t sig_value, int pe), \
      (sig_addr, sig_value, pe), signal_by<SHMEM_SIGNAL_ADD>)

/* ---- Waits and tests ---- */

#define SUNDOG_SHMEM_QUORUMS(ROW, result, name, verb, form, T, Wanted, waits)                \
  SUNDOG_SHMEM_PLAIN(ROW, result, name, verb##_all##form,                                    \
      (T* ivars, size_t nelems, const int* status, int cmp, Wanted wanted),                  \
      (ivars, nelems, status, cmp, wanted), many<waits, Quorum::kAll, T, Wanted>)            \
  SUNDOG_SHMEM_PLAIN(ROW, size_t, name, verb##_any##form,                                    \
      (T* ivars, size_t nelems, const int* status, int cmp, Wanted wanted),                  \
      (ivars, nelems, status, cmp, wanted), many<waits, Quorum::kAny, T, Wanted>)            \
  SUNDOG_SHMEM_PLAIN(ROW, size_t, name, verb##_some##form,                                   \
      (T* ivars, size_t nelems, size_t* indices, const int* status, int cmp, Wanted wanted), \
      (ivars, nelems, indices, status, cmp, wanted), some<waits, T, Wanted>)
#define SUNDOG_SHMEM_CONDITIONS(ROW, result, name, verb, T, waits)                               \
  SUNDOG_SHMEM_PLAIN(ROW, result, name, verb, (T* ivar, int cmp, T wanted), (ivar, cmp, wanted), \
      one<waits, T>)                                                                             \
  SUNDOG_SHMEM_QUORUMS(ROW, result, name, verb, , T, T, waits)                                   \
  SUNDOG_SHMEM_QUORUMS(ROW, result, name, verb, _vector, T, const T*, waits)
#define SUNDOG_SHMEM_WAITS(name, T, ROW)                         \
  SUNDOG_SHMEM_CONDITIONS(ROW, void, name, _wait_until, T, true) \
  SUNDOG_SHMEM_CONDITIONS(ROW, int, name, _test, T, false)

/* ---- Collectives ---- */

#define SUNDOG_SHMEM_COLLECTIVE(ROW, name, suffix, T, ...)                           \
  SUNDOG_SHMEM_ON_TEAM(ROW, name, suffix, (T* dest, const T* source, size_t nelems), \
      (dest, source, nelems), __VA_ARGS__)
#define SUNDOG_SHMEM_MOVES_OF(ROW, name, unit, T, type)                                        \
  SUNDOG_SHMEM_ON_TEAM(ROW, name, _broadcast##unit,                                            \
      (T* dest, const T* source, size_t nelems, int PE_root), (dest, source, nelems, PE_root), \
      move<Kind::kBroadcast, type>)                                                            \
  SUNDOG_SHMEM_COLLECTIVE(ROW, name, _collect##unit, T, collect<type>)                         \
  SUNDOG_SHMEM_COLLECTIVE(ROW, name, _fcollect##unit, T, move<Kind::kAllgather, type>)         \
  SUNDOG_SHMEM_COLLECTIVE(ROW, name, _alltoall##unit, T, move<Kind::kAlltoall, type>)          \
  SUNDOG_SHMEM_ON_TEAM(ROW, name, _alltoalls##unit,                                            \
      (T* dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems),                 \
      (dest, source, dst, sst, nelems), alltoall_strided<type>)
#define SUNDOG_SHMEM_MOVES(name, T, ROW) SUNDOG_SHMEM_MOVES_OF(ROW, name, , T, kTypeOf<T>)
#define SUNDOG_SHMEM_REDUCE(ROW, name, op, T, Operation) \
  SUNDOG_SHMEM_COLLECTIVE(ROW, name, op##_reduce, T,     \
      reduce<Kind::kAllreduce, kTypeOf<T>, Op::Operation>)
#define SUNDOG_SHMEM_BITWISE_REDUCTIONS(name, T, ROW) \
  SUNDOG_SHMEM_REDUCE(ROW, name, _and, T, kAnd)       \
  SUNDOG_SHMEM_REDUCE(ROW, name, _or, T, kOr)         \
  SUNDOG_SHMEM_REDUCE(ROW, name, _xor, T, kXor)
#define SUNDOG_SHMEM_EXTREMES(name, T, ROW)     \
  SUNDOG_SHMEM_REDUCE(ROW, name, _min, T, kMin) \
  SUNDOG_SHMEM_REDUCE(ROW, name, _max, T, kMax)
#define SUNDOG_SHMEM_ARITHMETIC(name, T, ROW)                                                   \
  SUNDOG_SHMEM_REDUCE(ROW, name, _sum, T, kSum)                                                 \
  SUNDOG_SHMEM_REDUCE(ROW, name, _prod, T, kProduct)                                            \
  SUNDOG_SHMEM_COLLECTIVE(ROW, name, _sum_inscan, T, scan<Control::kInclusiveScan, kTypeOf<T>>) \
  SUNDOG_SHMEM_COLLECTIVE(ROW, name, _sum_exscan, T, scan<Control::kExclusiveScan, kTypeOf<T>>)

/* ---- Deprecated families ---- */

#define SUNDOG_SHMEM_OLD_EXTENDED_AMOS(name, T, ROW)                                         \
  SUNDOG_SHMEM_PLAIN(ROW, T, name, _fetch, (const T* source, int pe), (source, pe), load<T>) \
  SUNDOG_SHMEM_PLAIN(ROW, void, name, _set, (T* dest, T value, int pe), (dest, value, pe),   \
      store<T>)                                                                              \
  SUNDOG_SHMEM_PLAIN(ROW, T, name, _swap, (T* dest, T value, int pe), (dest, value, pe),     \
      fetch_update<Update::kSwap, T>)
#define SUNDOG_SHMEM_OLD_AMOS(name, T, ROW)                                                  \
  SUNDOG_SHMEM_PLAIN(ROW, T, name, _cswap, (T* dest, T cond, T value, int pe),               \
      (dest, cond, value, pe), compare_swap<T>)                                              \
  SUNDOG_SHMEM_PLAIN(ROW, void, name, _inc, (T* dest, int pe), (dest, pe), increment<T>)     \
  SUNDOG_SHMEM_PLAIN(ROW, T, name, _finc, (T* dest, int pe), (dest, pe), fetch_increment<T>) \
  SUNDOG_SHMEM_PLAIN(ROW, void, name, _add, (T* dest, T value, int pe), (dest, value, pe),   \
      update<Update::kAdd, T>)                                                               \
  SUNDOG_SHMEM_PLAIN(ROW, T, name, _fadd, (T* dest, T value, int pe), (dest, value, pe),     \
      fetch_update<Update::kAdd, T>)
#define SUNDOG_SHMEM_OLD_WAITS(name, T, ROW)                             \
  ROW(void, shmem, name, _wait, (T* ivar, T unwanted), (ivar, unwanted), \
      call.one<true>(ivar, SHMEM_CMP_NE, unwanted))
#define SUNDOG_SHMEM_TO_ALL(ROW, name, op, T, Operation)                                    \
  ROW(void, shmem, name, op##_to_all,                                                       \
      (T* dest, const T* source, int nreduce, SUNDOG_SHMEM_SET, T* pWrk, long* pSync), ,    \
      (void)pWrk,                                                                           \
      call.reduce<Kind::kAllreduce, kTypeOf<T>, Op::Operation>(SUNDOG_SHMEM_SET_TEAM, dest, \
          source, call.count(nreduce)))
#define SUNDOG_SHMEM_OLD_BITWISE_REDUCTIONS(name, T, ROW) \
  SUNDOG_SHMEM_TO_ALL(ROW, name, _and, T, kAnd)           \
  SUNDOG_SHMEM_TO_ALL(ROW, name, _or, T, kOr)             \
  SUNDOG_SHMEM_TO_ALL(ROW, name, _xor, T, kXor)
#define SUNDOG_SHMEM_OLD_EXTREMES(name, T, ROW) \
  SUNDOG_SHMEM_TO_ALL(ROW, name, _min, T, kMin) \
  SUNDOG_SHMEM_TO_ALL(ROW, name, _max, T, kMax)
#define SUNDOG_SHMEM_OLD_ARITHMETIC(name, T, ROW) \
  SUNDOG_SHMEM_TO_ALL(ROW, name, _sum, T, kSum)   \
  SUNDOG_SHMEM_TO_ALL(ROW, name, _prod, T, kProduct)
#define SUNDOG_SHMEM_OLD_MOVE(ROW, symbol, ...)                                     \
  SUNDOG_SHMEM_ON_SET(ROW, symbol, (void* dest, const void* source, size_t nelems), \
      (dest, source, nelems), __VA_ARGS__)
#define SUNDOG_SHMEM_OLD_MOVES(ROW, bits)                                                     \
  SUNDOG_SHMEM_ON_SET(ROW, shmem_broadcast##bits,                                             \
      (void* dest, const void* source, size_t nelems, int PE_root),                           \
      (dest, source, nelems, PE_root), broadcast_to_others<Type::kUint##bits>)                \
  SUNDOG_SHMEM_OLD_MOVE(ROW, shmem_collect##bits, collect<Type::kUint##bits>)                 \
  SUNDOG_SHMEM_OLD_MOVE(ROW, shmem_fcollect##bits, move<Kind::kAllgather, Type::kUint##bits>) \
  SUNDOG_SHMEM_OLD_MOVE(ROW, shmem_alltoall##bits, move<Kind::kAlltoall, Type::kUint##bits>)  \
  SUNDOG_SHMEM_ON_SET(ROW, shmem_alltoalls##bits,                                             \
      (void* dest, const void* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems),          \
      (dest, source, dst, sst, nelems), alltoall_strided<Type::kUint##bits>)

/* ---- The whole API ---- */

/* The calls that also have a generic name. EACH(LIST, FAMILY, ROW) chooses the types. */
#define SUNDOG_SHMEM_GENERIC_CALLS(EACH, ROW)                                \
  EACH(SUNDOG_SHMEM_RMA_TYPES, SUNDOG_SHMEM_TRANSFERS, ROW)                  \
  EACH(SUNDOG_SHMEM_AMO_TYPES, SUNDOG_SHMEM_AMOS, ROW)                       \
  EACH(SUNDOG_SHMEM_EXTENDED_AMO_TYPES, SUNDOG_SHMEM_EXTENDED_AMOS, ROW)     \
  EACH(SUNDOG_SHMEM_BITWISE_AMO_TYPES, SUNDOG_SHMEM_BITWISE_AMOS, ROW)       \
  EACH(SUNDOG_SHMEM_WAIT_TYPES, SUNDOG_SHMEM_WAITS, ROW)                     \
  EACH(SUNDOG_SHMEM_RMA_TYPES, SUNDOG_SHMEM_MOVES, ROW)                      \
  EACH(SUNDOG_SHMEM_BITWISE_TYPES, SUNDOG_SHMEM_BITWISE_REDUCTIONS, ROW)     \
  EACH(SUNDOG_SHMEM_RMA_TYPES, SUNDOG_SHMEM_EXTREMES, ROW)                   \
  EACH(SUNDOG_SHMEM_ARITHMETIC_TYPES, SUNDOG_SHMEM_ARITHMETIC, ROW)          \
  EACH(SUNDOG_SHMEM_AMO_TYPES, SUNDOG_SHMEM_OLD_AMOS, ROW)                   \
  EACH(SUNDOG_SHMEM_EXTENDED_AMO_TYPES, SUNDOG_SHMEM_OLD_EXTENDED_AMOS, ROW) \
  EACH(SUNDOG_SHMEM_WAIT_TYPES, SUNDOG_SHMEM_OLD_WAITS, ROW)
#define SUNDOG_SHMEM_EACH_NAME(LIST, X, with) LIST(X, X, with)
#define SUNDOG_SHMEM_EACH_TYPE(LIST, X, with) LIST(X, SUNDOG_SHMEM_OMIT, with)

/* Functions for `long` whose names later became generic. In C++ the overloads take their place. */
#define SUNDOG_SHMEM_SHADOWED_CALLS(ROW)                                                      \
  SUNDOG_SHMEM_OLD_WAITS(, long, ROW)                                                         \
  SUNDOG_SHMEM_PLAIN(ROW, void, , _wait_until, (long* ivar, int cmp, long wanted),            \
      (ivar, cmp, wanted), one<true, long>)                                                   \
  SUNDOG_SHMEM_PLAIN(ROW, long, , _swap, (long* dest, long value, int pe), (dest, value, pe), \
      fetch_update<Update::kSwap, long>)

#define SUNDOG_SHMEM_CALLS(ROW)                                                                    \
  SUNDOG_SHMEM_UNTYPED(ROW, void, shmem_init, (void), call.start(SHMEM_THREAD_SINGLE, nullptr))    \
  SUNDOG_SHMEM_UNTYPED(ROW, int, shmem_init_thread, (int requested, int* provided),                \
      call.start(requested, provided))                                                             \
  SUNDOG_SHMEM_UNTYPED(ROW, void, shmem_finalize, (void), call.stop())                             \
  SUNDOG_SHMEM_UNTYPED(ROW, void, shmem_global_exit, (int status), call.global_exit(status))       \
  SUNDOG_SHMEM_UNTYPED(ROW, void, shmem_query_thread, (int* provided),                             \
      call.query_thread(provided))                                                                 \
  SUNDOG_SHMEM_UNTYPED(ROW, void, shmem_query_initialized, (int* initialized),                     \
      call.query_initialized(initialized))                                                         \
  SUNDOG_SHMEM_UNTYPED(ROW, int, shmem_my_pe, (void), call.my_pe())                                \
  SUNDOG_SHMEM_UNTYPED(ROW, int, shmem_n_pes, (void), call.n_pes())                                \
  SUNDOG_SHMEM_UNTYPED(ROW, int, shmem_pe_accessible, (int pe), pe >= 0 && pe < call.n_pes())      \
  SUNDOG_SHMEM_UNTYPED(ROW, int, shmem_addr_accessible, (const void* addr, int pe),                \
      call.is_accessible(addr, pe))                                                                \
  SUNDOG_SHMEM_UNTYPED(ROW, void*, shmem_ptr, (const void* dest, int pe), call.pointer(dest, pe))  \
  SUNDOG_SHMEM_UNTYPED(ROW, void, shmem_info_get_version,                                          \
      (int* major_version, int* minor_version), call.get_version(major_version, minor_version))    \
  SUNDOG_SHMEM_UNTYPED(ROW, void, shmem_info_get_name, (char* name), call.get_name(name))          \
  /* Only a profiler, which replaces it, has a use for this. */                                    \
  SUNDOG_SHMEM_UNTYPED(ROW, void, shmem_pcontrol, (int level, ...), level)                         \
                                                                                                   \
  SUNDOG_SHMEM_UNTYPED(ROW, void*, shmem_malloc, (size_t size), allocate(call, size))              \
  SUNDOG_SHMEM_UNTYPED(ROW, void*, shmem_malloc_with_hints, (size_t size, long hints),             \
      (void)hints, allocate(call, size))                                                           \
  SUNDOG_SHMEM_UNTYPED(ROW, void*, shmem_calloc, (size_t count, size_t size),                      \
      allocate_zeroed(call, count, size))                                                          \
  SUNDOG_SHMEM_UNTYPED(ROW, void*, shmem_align, (size_t alignment, size_t size),                   \
      allocate(call, size, alignment))                                                             \
  SUNDOG_SHMEM_UNTYPED(ROW, void*, shmem_realloc, (void* ptr, size_t size),                        \
      reallocate(call, ptr, size))                                                                 \
  SUNDOG_SHMEM_UNTYPED(ROW, void, shmem_free, (void* ptr), release(call, ptr))                     \
                                                                                                   \
  SUNDOG_SHMEM_UNTYPED(ROW, int, shmem_team_my_pe, (shmem_team_t team),                            \
      call.team_my_pe(handle_of(team)))                                                            \
  SUNDOG_SHMEM_UNTYPED(ROW, int, shmem_team_n_pes, (shmem_team_t team),                            \
      call.team_n_pes(handle_of(team)))                                                            \
  SUNDOG_SHMEM_UNTYPED(ROW, int, shmem_team_translate_pe,                                          \
      (shmem_team_t from, int pe, shmem_team_t to),                                                \
      call.translate(handle_of(from), pe, handle_of(to)))                                          \
  SUNDOG_SHMEM_UNTYPED(ROW, void*, shmem_team_ptr, (shmem_team_t team, const void* dest, int pe),  \
      call.pointer(dest, call.translate(handle_of(team), pe, kWorld)))                             \
  SUNDOG_SHMEM_UNTYPED(ROW, int, shmem_team_get_config,                                            \
      (shmem_team_t team, long mask, shmem_team_config_t* config),                                 \
      call.get_config(handle_of(team), mask, config))                                              \
  SUNDOG_SHMEM_UNTYPED(ROW, int, shmem_team_split_strided,                                         \
      (shmem_team_t parent, int start, int stride, int size, const shmem_team_config_t* config,    \
       long mask, shmem_team_t* team),                                                             \
      call.split_strided(handle_of(parent), start, stride, size, {config, mask, team}))            \
  SUNDOG_SHMEM_UNTYPED(ROW, int, shmem_team_split_2d,                                              \
      (shmem_team_t parent, int xrange, const shmem_team_config_t* x_config, long x_mask,          \
       shmem_team_t* x_team, const shmem_team_config_t* y_config, long y_mask,                     \
       shmem_team_t* y_team),                                                                      \
      call.split_2d(handle_of(parent), xrange, {x_config, x_mask, x_team},                         \
          {y_config, y_mask, y_team}))                                                             \
  SUNDOG_SHMEM_UNTYPED(ROW, void, shmem_team_destroy, (shmem_team_t team),                         \
      call.destroy_team(handle_of(team)))                                                          \
                                                                                                   \
  SUNDOG_SHMEM_UNTYPED(ROW, int, shmem_ctx_create, (long options, shmem_ctx_t* ctx),               \
      call.create_context(kWorld, options, ctx))                                                   \
  SUNDOG_SHMEM_UNTYPED(ROW, int, shmem_team_create_ctx,                                            \
      (shmem_team_t team, long options, shmem_ctx_t* ctx),                                         \
      call.create_context(handle_of(team), options, ctx))                                          \
  SUNDOG_SHMEM_UNTYPED(ROW, int, shmem_ctx_get_team, (shmem_ctx_t ctx, shmem_team_t* team),        \
      call.get_team(ctx, team))                                                                    \
  SUNDOG_SHMEM_UNTYPED(ROW, void, shmem_ctx_destroy, (shmem_ctx_t ctx), call.destroy_context(ctx)) \
  /* A session is a hint to batch operations, and these complete one by one. */                    \
  SUNDOG_SHMEM_UNTYPED(ROW, void, shmem_ctx_session_start,                                         \
      (shmem_ctx_t ctx, long options, const shmem_ctx_session_config_t* config, long mask),        \
      (void)options, (void)config, (void)mask, call.check(ctx))                                    \
  SUNDOG_SHMEM_UNTYPED(ROW, void, shmem_ctx_session_stop, (shmem_ctx_t ctx), call.check(ctx))      \
                                                                                                   \
  SUNDOG_SHMEM_UNTYPED(ROW, void, shmem_fence, (void), call.fence())                               \
  SUNDOG_SHMEM_UNTYPED(ROW, void, shmem_quiet, (void), call.quiet())                               \
  SUNDOG_SHMEM_UNTYPED(ROW, void, shmem_ctx_fence, (shmem_ctx_t ctx), call.check(ctx),             \
      call.fence())                                                                                \
  SUNDOG_SHMEM_UNTYPED(ROW, void, shmem_ctx_quiet, (shmem_ctx_t ctx), call.check(ctx),             \
      call.quiet())                                                                                \
  /* A sync is a whole barrier, which costs more only while puts to other nodes are open.   */     \
  SUNDOG_SHMEM_UNTYPED(ROW, void, shmem_barrier_all, (void), call.barrier())                       \
  SUNDOG_SHMEM_UNTYPED(ROW, void, shmem_sync_all, (void), call.synchronize())                      \
  SUNDOG_SHMEM_UNTYPED(ROW, int, shmem_team_sync, (shmem_team_t team),                             \
      call.synchronize(handle_of(team)))                                                           \
  SUNDOG_SHMEM_UNTYPED(ROW, void, shmem_set_lock, (long* lock), call.set_lock(lock))               \
  SUNDOG_SHMEM_UNTYPED(ROW, int, shmem_test_lock, (long* lock), call.test_lock(lock))              \
  SUNDOG_SHMEM_UNTYPED(ROW, void, shmem_clear_lock, (long* lock), call.clear_lock(lock))           \
  SUNDOG_SHMEM_UNTYPED(ROW, uint64_t, shmem_signal_fetch, (const uint64_t* sig_addr),              \
      call.signal_fetch(sig_addr))                                                                 \
  SUNDOG_SHMEM_UNTYPED(ROW, uint64_t, shmem_signal_wait_until,                                     \
      (uint64_t* sig_addr, int cmp, uint64_t wanted), call.signal_wait(sig_addr, cmp, wanted))     \
  SUNDOG_SHMEM_SIGNALS(ROW)                                                                        \
                                                                                                   \
  SUNDOG_SHMEM_GENERIC_CALLS(SUNDOG_SHMEM_EACH_NAME, ROW)                                          \
  SUNDOG_SHMEM_CONTIGUOUS(ROW, , mem, void, 1)                                                     \
  SUNDOG_SHMEM_ARRAYS(ROW, , 8, void, 1)                                                           \
  SUNDOG_SHMEM_ARRAYS(ROW, , 16, void, 2)                                                          \
  SUNDOG_SHMEM_ARRAYS(ROW, , 32, void, 4)                                                          \
  SUNDOG_SHMEM_ARRAYS(ROW, , 64, void, 8)                                                          \
  SUNDOG_SHMEM_ARRAYS(ROW, , 128, void, 16)                                                        \
  SUNDOG_SHMEM_MOVES_OF(ROW, , mem, void, Type::kUint8)                                            \
                                                                                                   \
  /* The rest are deprecated. */                                                                   \
  SUNDOG_SHMEM_UNTYPED(ROW, void, start_pes, (int npes), (void)npes, call.start_once())            \
  SUNDOG_SHMEM_UNTYPED(ROW, int, _my_pe, (void), call.my_pe())                                     \
  SUNDOG_SHMEM_UNTYPED(ROW, int, _num_pes, (void), call.n_pes())                                   \
  SUNDOG_SHMEM_UNTYPED(ROW, void*, shmalloc, (size_t size), allocate(call, size))                  \
  SUNDOG_SHMEM_UNTYPED(ROW, void*, shmemalign, (size_t alignment, size_t size),                    \
      allocate(call, size, alignment))                                                             \
  SUNDOG_SHMEM_UNTYPED(ROW, void*, shrealloc, (void* ptr, size_t size),                            \
      reallocate(call, ptr, size))                                                                 \
  SUNDOG_SHMEM_UNTYPED(ROW, void, shfree, (void* ptr), release(call, ptr))                         \
  SUNDOG_SHMEM_UNTYPED(ROW, void, shmem_barrier, (SUNDOG_SHMEM_SET, long* pSync),                  \
      call.barrier(SUNDOG_SHMEM_SET_TEAM))                                                         \
  SUNDOG_SHMEM_UNTYPED(ROW, void, shmem_sync, (SUNDOG_SHMEM_SET, long* pSync),                     \
      call.synchronize(SUNDOG_SHMEM_SET_TEAM))                                                     \
  SUNDOG_SHMEM_OLD_MOVES(ROW, 32)                                                                  \
  SUNDOG_SHMEM_OLD_MOVES(ROW, 64)                                                                  \
  SUNDOG_SHMEM_EACH_NAME(SUNDOG_SHMEM_OLD_BITWISE_TYPES, SUNDOG_SHMEM_OLD_BITWISE_REDUCTIONS, ROW) \
  SUNDOG_SHMEM_EACH_NAME(SUNDOG_SHMEM_OLD_ORDERED_TYPES, SUNDOG_SHMEM_OLD_EXTREMES, ROW)           \
  SUNDOG_SHMEM_EACH_NAME(SUNDOG_SHMEM_OLD_ARITHMETIC_TYPES, SUNDOG_SHMEM_OLD_ARITHMETIC, ROW)      \
  /* The hardware keeps caches coherent, so these have only to order this thread's accesses. */    \
  SUNDOG_SHMEM_UNTYPED(ROW, void, shmem_set_cache_inv, (void), call.quiet())                       \
  SUNDOG_SHMEM_UNTYPED(ROW, void, shmem_clear_cache_inv, (void), call.quiet())                     \
  SUNDOG_SHMEM_UNTYPED(ROW, void, shmem_udcflush, (void), call.quiet())                            \
  SUNDOG_SHMEM_UNTYPED(ROW, void, shmem_set_cache_line_inv, (void* dest), (void)dest,              \
      call.quiet())                                                                                \
  SUNDOG_SHMEM_UNTYPED(ROW, void, shmem_clear_cache_line_inv, (void* dest), (void)dest,            \
      call.quiet())                                                                                \
  SUNDOG_SHMEM_UNTYPED(ROW, void, shmem_udcflush_line, (void* dest), (void)dest, call.quiet())

/* clang-format on */
