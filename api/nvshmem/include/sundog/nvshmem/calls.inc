/* Every call that has a device or a stream form. The includer says what becomes of a row:
 *
 *   SUNDOG_THREAD_CALL(result, symbol, parameters, arguments, verb)        the host or a thread
 *   SUNDOG_GROUP_CALL(Group, result, symbol, parameters, arguments, verb)  a warp or a block
 *   SUNDOG_STREAM_CALL(result, symbol, parameters, arguments, verb)        a stream
 */
#include "sundog/nvshmem/table.h"

/* clang-format off */
SUNDOG_PLAIN(int, my_pe, (void), (), my_pe)
SUNDOG_PLAIN(int, n_pes, (void), (), n_pes)
SUNDOG_PLAIN(void*, ptr, (const void* ptr, int pe), (ptr, pe), pointer)
SUNDOG_PLAIN(void, global_exit, (int status), (status), global_exit)
SUNDOG_PLAIN(int, team_my_pe, (nvshmem_team_t team), (team), team_my_pe)
SUNDOG_PLAIN(int, team_n_pes, (nvshmem_team_t team), (team), team_n_pes)
SUNDOG_PLAIN(int, team_translate_pe, (nvshmem_team_t from, int pe, nvshmem_team_t to), (from, pe, to), translate)
SUNDOG_PLAIN(void, info_get_version, (int* major_version, int* minor_version), (major_version, minor_version), get_version)
SUNDOG_PLAIN(void, info_get_name, (char* name), (name), get_name)
SUNDOG_THREAD_CALL(void, nvshmemx_vendor_get_version_info, (int* major_version, int* minor_version, int* patch),
                   (major_version, minor_version, patch), get_vendor_version)
SUNDOG_THREAD_CALL(void*, nvshmemx_mc_ptr, (nvshmem_team_t team, const void* ptr), (team, ptr), multicast_pointer)

SUNDOG_ALL_TYPES(SUNDOG_TRANSFERS)
SUNDOG_CONTIGUOUS(putmem, getmem, void, 1)
SUNDOG_SIZED_TRANSFERS(8)
SUNDOG_SIZED_TRANSFERS(16)
SUNDOG_SIZED_TRANSFERS(32)
SUNDOG_SIZED_TRANSFERS(64)
SUNDOG_SIZED_TRANSFERS(128)

SUNDOG_WORD_TYPES(SUNDOG_WORD_ATOMICS)
SUNDOG_ATOMIC_TYPES(SUNDOG_INTEGER_ATOMICS)
SUNDOG_FLOAT_ATOMICS(half, sundog_half)
SUNDOG_FLOAT_ATOMICS(float, float)
SUNDOG_FLOAT_ATOMICS(double, double)

SUNDOG_THREAD_CALL(void, nvshmemx_signal_op, (uint64_t* sig_addr, uint64_t sig_value, int sig_op, int pe),
                   (sig_addr, sig_value, sig_op, pe), signal)
SUNDOG_ON_STREAM(void, signal_op, (uint64_t* sig_addr, uint64_t sig_value, int sig_op, int pe),
                 (sig_addr, sig_value, sig_op, pe), signal)
SUNDOG_PLAIN(uint64_t, signal_fetch, (const uint64_t* sig_addr), (sig_addr), signal_fetch)
SUNDOG_PLAIN(uint64_t, signal_wait_until, (uint64_t* sig_addr, int cmp, uint64_t wanted), (sig_addr, cmp, wanted), signal_wait)
SUNDOG_ON_STREAM(void, signal_wait_until, (uint64_t* sig_addr, int cmp, uint64_t wanted), (sig_addr, cmp, wanted), template one<true>)
SUNDOG_WAIT_TYPES(SUNDOG_WAITS)

SUNDOG_PLAIN(void, fence, (void), (), fence)
SUNDOG_PLAIN(void, quiet, (void), (), quiet)
SUNDOG_STREAM_CALL(void, nvshmemx_quiet_on_stream, (cudaStream_t stream), (), quiet)
/* A flush need only free the sources. */
SUNDOG_THREAD_CALL(void, nvshmemx_flush, (void), (), quiet)
SUNDOG_STREAM_CALL(void, nvshmemx_flush_on_stream, (cudaStream_t stream), (), quiet)

/* A put to a mapped peer is complete once it is released, so a sync is a whole barrier. */
SUNDOG_TEAM_BARRIER(barrier, barrier)
SUNDOG_TEAM_BARRIER(team_sync, synchronize)
SUNDOG_TEAM_BARRIER(sync, synchronize)
SUNDOG_WORLD_BARRIER(barrier_all, barrier)
SUNDOG_WORLD_BARRIER(sync_all, synchronize)

SUNDOG_ALL_TYPES(SUNDOG_MOVES)
SUNDOG_MOVES_OF(broadcastmem, fcollectmem, alltoallmem, void, sundog::arch::Type::kUint8)
SUNDOG_ALL_TYPES(SUNDOG_ARITHMETIC_REDUCTIONS)
SUNDOG_INTEGER_TYPES(SUNDOG_BITWISE_REDUCTIONS)
/* clang-format on */

#undef SUNDOG_THREAD_CALL
#undef SUNDOG_GROUP_CALL
#undef SUNDOG_STREAM_CALL
