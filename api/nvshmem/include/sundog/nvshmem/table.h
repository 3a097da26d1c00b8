/* NVSHMEM's types, and the families of calls that exist for each. calls.inc puts them together. */
#pragma once

/* clang-format off */

/* Each list calls X(name, type). */
#define SUNDOG_ATOMIC_TYPES(X)                                                    \
  X(int, int)          X(long, long)           X(longlong, long long)             \
  X(uint, unsigned)    X(ulong, unsigned long) X(ulonglong, unsigned long long)   \
  X(int32, int32_t)    X(int64, int64_t)       X(ptrdiff, ptrdiff_t)              \
  X(uint32, uint32_t)  X(uint64, uint64_t)     X(size, size_t)
#define SUNDOG_WAIT_TYPES(X) SUNDOG_ATOMIC_TYPES(X) \
  X(short, short) X(ushort, unsigned short) X(int16, int16_t) X(uint16, uint16_t)
#define SUNDOG_INTEGER_TYPES(X) SUNDOG_WAIT_TYPES(X) \
  X(char, char) X(schar, signed char) X(uchar, unsigned char) X(int8, int8_t) X(uint8, uint8_t)
#define SUNDOG_WORD_TYPES(X) SUNDOG_ATOMIC_TYPES(X) X(float, float) X(double, double)
#define SUNDOG_ALL_TYPES(X) SUNDOG_INTEGER_TYPES(X) \
  X(float, float) X(double, double) X(half, sundog_half) X(bfloat16, sundog_bfloat16)

/* The forms of a call. A row is: result, name, (parameters), (arguments), and last its verb, which
 * is a member of shmem::Verbs that takes those arguments. */
#define SUNDOG_OPEN(...) __VA_ARGS__
#define SUNDOG_PLAIN(result, name, ...) SUNDOG_THREAD_CALL(result, nvshmem_##name, __VA_ARGS__)
#define SUNDOG_BY_GROUPS(result, name, ...)                            \
  SUNDOG_GROUP_CALL(Warp, result, nvshmemx_##name##_warp, __VA_ARGS__) \
  SUNDOG_GROUP_CALL(Block, result, nvshmemx_##name##_block, __VA_ARGS__)
#define SUNDOG_ON_STREAM(result, name, parameters, ...) \
  SUNDOG_STREAM_CALL(result, nvshmemx_##name##_on_stream, (SUNDOG_OPEN parameters, cudaStream_t stream), __VA_ARGS__)
#define SUNDOG_PLAIN_AND_STREAM(...) SUNDOG_PLAIN(__VA_ARGS__) SUNDOG_ON_STREAM(__VA_ARGS__)
#define SUNDOG_EVERY_FORM(...) SUNDOG_PLAIN_AND_STREAM(__VA_ARGS__) SUNDOG_BY_GROUPS(__VA_ARGS__)

#define SUNDOG_BULK(name, T, ...)                                                  \
  SUNDOG_EVERY_FORM(void, name, (T* dest, const T* source, size_t nelems, int pe), \
                    (dest, source, nelems, pe), __VA_ARGS__)
#define SUNDOG_SIGNALLING(name, T, ...)                                                                                    \
  SUNDOG_EVERY_FORM(void, name,                                                                                            \
                    (T* dest, const T* source, size_t nelems, uint64_t* sig_addr, uint64_t sig_value, int sig_op, int pe), \
                    (dest, source, nelems, sig_addr, sig_value, sig_op, pe), __VA_ARGS__)
#define SUNDOG_STRIDED(name, T, ...)                                                                             \
  SUNDOG_EVERY_FORM(void, name, (T* dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, int pe), \
                    (dest, source, dst, sst, nelems, pe), __VA_ARGS__)
#define SUNDOG_CONTIGUOUS(put, get, T, width)                                                \
  SUNDOG_BULK(put, T, template put_n<width, sundog::shmem::kOnReturn>)                       \
  SUNDOG_BULK(put##_nbi, T, template put_n<width, sundog::shmem::kOnQuiet>)                  \
  SUNDOG_BULK(get, T, template get_n<width, sundog::shmem::kOnReturn>)                       \
  SUNDOG_BULK(get##_nbi, T, template get_n<width, sundog::shmem::kOnQuiet>)                  \
  SUNDOG_SIGNALLING(put##_signal, T, template put_signal_n<width, sundog::shmem::kOnReturn>) \
  SUNDOG_SIGNALLING(put##_signal_nbi, T, template put_signal_n<width, sundog::shmem::kOnQuiet>)
#define SUNDOG_SIZED_TRANSFERS(bits)                        \
  SUNDOG_CONTIGUOUS(put##bits, get##bits, void, bits / 8)   \
  SUNDOG_STRIDED(iput##bits, void, template iput<bits / 8>) \
  SUNDOG_STRIDED(iget##bits, void, template iget<bits / 8>)
#define SUNDOG_TRANSFERS(name, T)                                                                             \
  SUNDOG_PLAIN_AND_STREAM(void, name##_p, (T* dest, T value, int pe), (dest, value, pe), template put_one<T>) \
  SUNDOG_PLAIN_AND_STREAM(T, name##_g, (const T* source, int pe), (source, pe), template get_one<T>)          \
  SUNDOG_CONTIGUOUS(name##_put, name##_get, T, sizeof(T))                                                     \
  SUNDOG_STRIDED(name##_iput, T, template iput<sizeof(T)>)                                                    \
  SUNDOG_STRIDED(name##_iget, T, template iget<sizeof(T)>)

#define SUNDOG_UPDATE(result, name, T, verb, op) \
  SUNDOG_PLAIN(result, name, (T* dest, T value, int pe), (dest, value, pe), template verb<sundog::arch::Update::op, T>)
/* A set is no plain store, which a GPU's update of a word in host memory could overwrite. */
#define SUNDOG_WORD_ATOMICS(name, T)                                                                      \
  SUNDOG_PLAIN(T, name##_atomic_fetch, (const T* source, int pe), (source, pe), template load<T>)         \
  SUNDOG_UPDATE(void, name##_atomic_set, T, update, kSwap)                                                \
  SUNDOG_UPDATE(T, name##_atomic_swap, T, fetch_update, kSwap)
#define SUNDOG_INTEGER_ATOMICS(name, T)                                                                                              \
  SUNDOG_PLAIN(T, name##_atomic_compare_swap, (T* dest, T cond, T value, int pe), (dest, cond, value, pe), template compare_swap<T>) \
  SUNDOG_PLAIN(void, name##_atomic_inc, (T* dest, int pe), (dest, pe), template increment<T>)                                        \
  SUNDOG_PLAIN(T, name##_atomic_fetch_inc, (T* dest, int pe), (dest, pe), template fetch_increment<T>)                               \
  SUNDOG_UPDATE(void, name##_atomic_add, T, update, kAdd)                                                                            \
  SUNDOG_UPDATE(void, name##_atomic_and, T, update, kAnd)                                                                            \
  SUNDOG_UPDATE(void, name##_atomic_or, T, update, kOr)                                                                              \
  SUNDOG_UPDATE(void, name##_atomic_xor, T, update, kXor)                                                                            \
  SUNDOG_UPDATE(T, name##_atomic_fetch_add, T, fetch_update, kAdd)                                                                   \
  SUNDOG_UPDATE(T, name##_atomic_fetch_and, T, fetch_update, kAnd)                                                                   \
  SUNDOG_UPDATE(T, name##_atomic_fetch_or, T, fetch_update, kOr)                                                                     \
  SUNDOG_UPDATE(T, name##_atomic_fetch_xor, T, fetch_update, kXor)
#define SUNDOG_FLOAT_ATOMICS(name, T)                                                                    \
  SUNDOG_THREAD_CALL(void, nvshmemx_##name##_atomic_add, (T* dest, T value, int pe), (dest, value, pe),  \
                     template update<sundog::arch::Update::kAddFloat, T>)                                \
  SUNDOG_THREAD_CALL(T, nvshmemx_##name##_atomic_fetch_add, (T* dest, T value, int pe), (dest, value, pe), \
                     template fetch_update<sundog::arch::Update::kAddFloat, T>)

#define SUNDOG_MANY(forms, result, name, T, Wanted, waits, quorum)                                   \
  forms(result, name, (T* ivars, size_t nelems, const int* status, int cmp, Wanted wanted),          \
        (ivars, nelems, status, cmp, wanted), template many<waits, sundog::rma::Quorum::quorum, T, Wanted>)
#define SUNDOG_SOME(name, T, Wanted, waits)                                                                         \
  SUNDOG_PLAIN(size_t, name, (T* ivars, size_t nelems, size_t* indices, const int* status, int cmp, Wanted wanted), \
               (ivars, nelems, indices, status, cmp, wanted), template some<waits, T, Wanted>)
#define SUNDOG_CONDITIONS(forms, result, name, T, waits)                                         \
  forms(result, name, (T* ivar, int cmp, T wanted), (ivar, cmp, wanted), template one<waits, T>) \
  SUNDOG_MANY(forms, result, name##_all, T, T, waits, kAll)                                      \
  SUNDOG_MANY(forms, result, name##_all_vector, T, const T*, waits, kAll)                        \
  SUNDOG_MANY(SUNDOG_PLAIN, size_t, name##_any, T, T, waits, kAny)                               \
  SUNDOG_MANY(SUNDOG_PLAIN, size_t, name##_any_vector, T, const T*, waits, kAny)                 \
  SUNDOG_SOME(name##_some, T, T, waits)                                                          \
  SUNDOG_SOME(name##_some_vector, T, const T*, waits)
#define SUNDOG_WAITS(name, T)                                                    \
  SUNDOG_CONDITIONS(SUNDOG_PLAIN_AND_STREAM, void, name##_wait_until, T, true)   \
  SUNDOG_CONDITIONS(SUNDOG_PLAIN, int, name##_test, T, false)

#define SUNDOG_COLLECTIVE(name, T, ...)                                                          \
  SUNDOG_EVERY_FORM(int, name, (nvshmem_team_t team, T* dest, const T* source, size_t nelems),   \
                    (team, dest, source, nelems), __VA_ARGS__)
#define SUNDOG_MOVES_OF(broadcast, fcollect, alltoall, T, type)                                               \
  SUNDOG_EVERY_FORM(int, broadcast, (nvshmem_team_t team, T* dest, const T* source, size_t nelems, int root), \
                    (team, dest, source, nelems, root), template move<sundog::coll::Kind::kBroadcast, type>)  \
  SUNDOG_COLLECTIVE(fcollect, T, template move<sundog::coll::Kind::kAllgather, type>)                         \
  SUNDOG_COLLECTIVE(alltoall, T, template move<sundog::coll::Kind::kAlltoall, type>)
#define SUNDOG_MOVES(name, T) \
  SUNDOG_MOVES_OF(name##_broadcast, name##_fcollect, name##_alltoall, T, sundog::arch::kTypeOf<T>)
#define SUNDOG_REDUCTION(name, T, op)                                                                                \
  SUNDOG_COLLECTIVE(name##_reduce, T,                                                                                \
                    template reduce<sundog::coll::Kind::kAllreduce, sundog::arch::kTypeOf<T>, sundog::arch::Op::op>) \
  SUNDOG_COLLECTIVE(name##_reducescatter, T,                                                                         \
                    template reduce<sundog::coll::Kind::kReduceScatter, sundog::arch::kTypeOf<T>, sundog::arch::Op::op>)
#define SUNDOG_ARITHMETIC_REDUCTIONS(name, T)                                       \
  SUNDOG_REDUCTION(name##_sum, T, kSum) SUNDOG_REDUCTION(name##_prod, T, kProduct)  \
  SUNDOG_REDUCTION(name##_min, T, kMin) SUNDOG_REDUCTION(name##_max, T, kMax)
#define SUNDOG_BITWISE_REDUCTIONS(name, T) \
  SUNDOG_REDUCTION(name##_and, T, kAnd) SUNDOG_REDUCTION(name##_or, T, kOr) SUNDOG_REDUCTION(name##_xor, T, kXor)

#define SUNDOG_TEAM_BARRIER(name, verb) SUNDOG_EVERY_FORM(int, name, (nvshmem_team_t team), (team), verb)
#define SUNDOG_WORLD_BARRIER(name, verb)         \
  SUNDOG_PLAIN(void, name, (void), (), verb)     \
  SUNDOG_BY_GROUPS(void, name, (void), (), verb) \
  SUNDOG_STREAM_CALL(void, nvshmemx_##name##_on_stream, (cudaStream_t stream), (), verb)

/* clang-format on */
