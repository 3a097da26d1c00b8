// The groups of GPU threads that can make a call together: a thread, a warp or a block.
#pragma once

#include "sundog/arch/fault.h"
#include "sundog/arch/ordering.h"
#include "sundog/arch/tuning.h"

namespace sundog::arch {

// Ends the calling thread quietly. Barriers count a thread that has ended as arrived.
[[noreturn]] SUNDOG_INLINE void end_thread() {
#ifdef SUNDOG_GPU_ARCH
  asm volatile("exit;");
#elif defined(SUNDOG_CPU_TARGET)
  cpu_cuda::end_thread();
#endif
  __builtin_unreachable();
}

// Ends a thread in the middle of a call. The library's own kernels first see to the call's output.
#ifdef SUNDOG_LIBRARY_KERNELS
[[noreturn]] SUNDOG_INLINE void abandon_call();
#else
[[noreturn]] SUNDOG_INLINE void abandon_call() { end_thread(); }
#endif

// The same for a thread that gives up. The library's later kernels must then do nothing.
[[noreturn]] SUNDOG_INLINE void give_up(const DeviceStatus* device_status) {
  store_relaxed(device_status->has_given_up, 1U, Scope::kGpu);
  abandon_call();
}

// A kernel that may start while the one before it in its stream is still ending calls this first.
// None lets its own successor start early: on a shared GPU, that one could fill the multiprocessors
// that a late peer needs.
SUNDOG_INLINE void await_earlier_kernel() {
#if defined(SUNDOG_GPU_ARCH) && SUNDOG_GPU_ARCH >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// In a block of one dimension a thread's rank is a special register, and takes no ordinary one.
SUNDOG_INLINE void assume_one_dimension() {
#ifdef SUNDOG_GPU_ARCH
  __builtin_assume(blockDim.y == 1);
  __builtin_assume(blockDim.z == 1);
  __builtin_assume(threadIdx.y == 0);
  __builtin_assume(threadIdx.z == 0);
#endif
}

// Whether an address is in memory that the host can have copied: not shared memory, nor a stack.
SUNDOG_INLINE bool is_global([[maybe_unused]] const void* address) {
#ifdef SUNDOG_GPU_ARCH
  return __isGlobal(address) != 0;
#else
  return true;
#endif
}

// A clock that all multiprocessors share.
SUNDOG_INLINE std::uint64_t nanoseconds() {
  std::uint64_t now = 0;
#ifdef SUNDOG_GPU_ARCH
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
#elif defined(SUNDOG_CPU_TARGET)
  now = cpu_cuda::nanoseconds();
#endif
  return now;
}

// Each is 2^20 ns.
SUNDOG_INLINE std::uint32_t milliseconds() {
  return static_cast<std::uint32_t>(nanoseconds() >> 20);
}

// The number by which the host knows a launch of one of the library's kernels.
#ifdef SUNDOG_LIBRARY_KERNELS
SUNDOG_INLINE std::uint32_t& launch_of_kernel() {
  __shared__ std::uint32_t launch;
  return launch;
}
#else
SUNDOG_INLINE std::uint32_t launch_of_kernel() { return 0; }
#endif

SUNDOG_INLINE void copy_name(DeviceStatus::Name& name, const char* call) {
  SUNDOG_NO_UNROLL
  for (unsigned i = 0; i + 1 < sizeof name && (name[i] = call[i]) != '\0'; i++) {
  }
}

// Takes one of the device status's records if it is free, and puts the name of the call there.
SUNDOG_INLINE bool claim(std::uint32_t* state, DeviceStatus::Name& name, const char* call) {
  if (fetch_update<std::uint32_t>(state, Update::kCompareSwap, DeviceStatus::kClaimed,
                                  DeviceStatus::kQuiet, Scope::kSystem) != DeviceStatus::kQuiet) {
    return false;
  }
  copy_name(name, call);
  return true;
}

// Hands a fault to the host, if it is the first. As a call, it costs a kernel's checks little room.
template <class... Values>
[[noreturn]] static SUNDOG_APART void report_fault(DeviceStatus* device_status, const char* call,
                                                   Problem problem, Values... values) {
  if (device_status == nullptr) {
    __assert_fail(
        "this GPU has no symmetric heap: call cudaSetDevice, then nvshmem_malloc or "
        "nvshmem_barrier_all on the host, before a kernel communicates; and launch no such kernel "
        "after nvshmem_finalize",
        "sundog", 0, call);
    end_thread();  // or the assembler would keep registers for after the assertion
  }
  if (claim(&device_status->state, device_status->call, call)) {
    device_status->fault.problem = problem;
    std::uint64_t* next = device_status->fault.values;
    ((*next++ = values), ...);
    store_release<std::uint32_t>(&device_status->state, DeviceStatus::kRaised, Scope::kSystem);
  }
  // A trap would kill the thread that is writing the fault.
  while (load_acquire(&device_status->state, Scope::kSystem) != DeviceStatus::kRaised) {
  }
  // The host is about to end the process. Its program must not see the kernel end, and run on.
  constexpr std::uint32_t kMillisecondsToExit = 2000;
  const std::uint32_t start = milliseconds();
  while (problem == Problem::kGlobalExit && milliseconds() - start < kMillisecondsToExit)
    __nanosleep(1000000);
  if (device_status->trap != 0) __trap();
  give_up(device_status);
}

// Volatile, or the index would be read early and hold three registers throughout the kernel.
SUNDOG_INLINE void store_block_index(std::uint32_t (&index)[3]) {
#ifdef SUNDOG_GPU_ARCH
  asm volatile("mov.u32 %0, %%ctaid.x;" : "=r"(index[0]));
  asm volatile("mov.u32 %0, %%ctaid.y;" : "=r"(index[1]));
  asm volatile("mov.u32 %0, %%ctaid.z;" : "=r"(index[2]));
#else
  index[0] = blockIdx.x;
  index[1] = blockIdx.y;
  index[2] = blockIdx.z;
#endif
}

// Tells the host of a wait that began at `since`, in milliseconds.
SUNDOG_INLINE void note_wait(DeviceStatus* device_status, const char* call, int pe,
                             std::uint32_t since, const Awaited* awaited = nullptr) {
#ifdef SUNDOG_GPU_ARCH
  // Or what follows from these would be computed before the wait, and hold registers throughout.
  asm volatile("" : "+l"(device_status), "+l"(call), "+r"(pe));
#endif
  // Threads that wait alike share a record, which most of them only read.
  const auto key = static_cast<unsigned>(awaited != nullptr ? address_of(awaited->variable) / 8
                                                            : address_of(call) + pe);
  DeviceStatus::Wait& wait = device_status->waits[key % DeviceStatus::kWaits];
  if (load_acquire(&wait.state, Scope::kSystem) == DeviceStatus::kQuiet &&
      claim(&wait.state, wait.call, call)) {
    wait.pe = pe;
    wait.milliseconds = milliseconds() - since;
    wait.launch = launch_of_kernel();
    wait.awaited.variable = nullptr;
    if (awaited != nullptr) wait.awaited = *awaited;
    store_block_index(wait.block);
#ifdef SUNDOG_CPU_TARGET
    copy_name(wait.kernel, cpu_cuda::name_of_kernel());
#endif
    store_release<std::uint32_t>(&wait.state, DeviceStatus::kRaised, Scope::kSystem);
  }
}

// Carries out the request in the inbox, if there is one that no other thread has claimed.
SUNDOG_INLINE void serve_inbox(DeviceStatus* device_status) {
  constexpr auto kScope = Scope::kSystem;
  DeviceStatus::Inbox& inbox = device_status->inbox;
  const std::uint32_t request = load_acquire(&inbox.request, kScope);
  if (request == 0 || fetch_update(inbox.claims, Update::kCompareSwap, request + 1, request - 1,
                                   Scope::kGpu) != request - 1) {
    return;
  }
  const auto update = [&](auto* word) {
    using Word = std::remove_pointer_t<decltype(word)>;
    inbox.value = fetch_update(word, inbox.update, static_cast<Word>(inbox.value),
                               static_cast<Word>(inbox.expected), kScope);
  };
  fence_release(kScope);  // whoever sees the update sees the puts that came before it
  inbox.width == 8   ? update(static_cast<std::uint64_t*>(inbox.word))
  : inbox.width == 4 ? update(static_cast<std::uint32_t*>(inbox.word))
                     : update(static_cast<std::uint16_t*>(inbox.word));
  // Read again, since every kernel that waits would pay for a register to keep it.
  store_release(&inbox.answer, load_relaxed(&inbox.request, kScope), kScope);
}

// What a thread does now and then in a long wait. `since` is zero at first, and then what this
// returned.
SUNDOG_INLINE std::uint32_t check_status(DeviceStatus* device_status, const char* call, int pe,
                                         std::uint32_t since, const Awaited* awaited) {
  if (device_status == nullptr) return 0;
  if (is_aborted(device_status)) give_up(device_status);
  if (since == 0) since = milliseconds();
  note_wait(device_status, call, pe, since, awaited);
  return since;
}

// These two are for all 32 threads of a warp, and order no memory.
SUNDOG_INLINE bool holds_for_whole_warp(bool mine) { return __ballot_sync(~0U, mine) == ~0U; }

// What the thread at `place`, modulo 32, passes.
template <class Word>
SUNDOG_INLINE Word shuffle(Word own, unsigned place) {
  return __shfl_sync(~0U, own, static_cast<int>(place));
}

// What all three groups have in common.
struct Gpu {
  // A release waits for a round trip to the L2 cache, so small messages carry their own flags.
  static constexpr bool kFlagInData = true;
  static constexpr bool kCompares = true;
  static constexpr std::size_t kMaxTile = kGpuTile;
  static constexpr unsigned kAbreast = 32;  // threads whose accesses should be neighbours

  DeviceStatus* device_status;
  const char* call;
  Scope scope;
  const std::uint32_t* has_given_up = nullptr;  // the device status's, in the library's own kernels
  // Whether its waits call serve_inbox(). A collective that moves data has no registers for that.
  bool serves_inbox = false;

  [[noreturn]] SUNDOG_INLINE void fail(const Fault& fault) const {
    const auto& [a, b, c, d, e, f] = fault.values;
    if (fault.problem == Problem::kMismatch || fault.problem == Problem::kNotAllocated ||
        fault.problem == Problem::kMessageSize) {
      report_fault(device_status, call, fault.problem, a, b, c, d, e, f);
    }
    report_fault(device_status, call, fault.problem, a, b);
  }

  // A call that was cut short leaves the team out of step, so a later one could pass for it.
  SUNDOG_INLINE bool has_failed() const { return has_given_up != nullptr && *has_given_up != 0; }
  SUNDOG_INLINE void end_if_given_up() const {
    if (has_failed()) abandon_call();
  }

  static SUNDOG_INLINE unsigned arbitrary() {
    return static_cast<unsigned>(clock64()) * 2654435761U >> 8;
  }

  // Spins, and now and then looks at the device status, which is far away in host memory.
  class Backoff {
   public:
    SUNDOG_INLINE void pause(const Gpu& gpu, int pe, const Awaited* awaited = nullptr) {
      if (!is_time_to_look()) return;
      if (gpu.serves_inbox && gpu.device_status != nullptr) serve_inbox(gpu.device_status);
      since_ = check_status(gpu.device_status, gpu.call, pe, since_, awaited);
    }

    SUNDOG_INLINE bool is_time_to_look() {
#ifdef SUNDOG_CPU_TARGET
      cpu_cuda::keep_waiting(polls_ + 1);  // the thread that it waits for may need this core
#endif
      return ++polls_ % kPollsPerLook == 0;
    }

   private:
#ifdef SUNDOG_CPU_TARGET
    static constexpr unsigned kPollsPerLook = 64;
#else
    static constexpr unsigned kPollsPerLook = 8192;
#endif
    unsigned polls_ = 0;
    std::uint32_t since_ = 0;
  };

 protected:
  static SUNDOG_INLINE unsigned index_in_block() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  }
  static SUNDOG_INLINE unsigned threads_in_block() { return blockDim.x * blockDim.y * blockDim.z; }
};

// As C++17 would write `Group{gpu}`.
template <class Group>
SUNDOG_INLINE Group group_of(const Gpu& gpu) {
  Group group;
  static_cast<Gpu&>(group) = gpu;
  return group;
}

struct Thread : Gpu {
  static constexpr std::size_t kPacketTraffic = kThreadPacketTraffic;
  static constexpr unsigned kAbreast = 1;

  static SUNDOG_INLINE unsigned rank() { return 0; }
  static SUNDOG_INLINE unsigned size() { return 1; }
  static SUNDOG_INLINE void sync() {}
  static SUNDOG_INLINE void sync_or_end() {}
  static SUNDOG_INLINE void converge() {}
};

struct Warp : Gpu {
  static constexpr std::size_t kPacketTraffic = kWarpPacketTraffic;

  static SUNDOG_INLINE unsigned rank() { return index_in_block() % 32; }
  // A block's last warp may be short.
  static SUNDOG_INLINE unsigned size() {
    return lesser(32U, threads_in_block() - index_in_block() / 32 * 32);
  }
  static SUNDOG_INLINE void sync() { __syncwarp(); }
  static SUNDOG_INLINE bool all(bool mine) {
    sync();  // a vote alone orders no memory
    return static_cast<unsigned>(__popc(__ballot_sync(~0U, mine))) == size();
  }
  // Only the library's own kernels fail without a trap, and their collectives work in blocks.
  static SUNDOG_INLINE void sync_or_end() { sync(); }
  // Threads that left a loop at different times go on apart, one lot after another, until this.
  static SUNDOG_INLINE void converge() {
#ifdef SUNDOG_GPU_ARCH
    __syncwarp();
#endif
  }
};

struct Block : Gpu {
  static constexpr std::size_t kPacketTraffic = kBlockPacketTraffic;

  static SUNDOG_INLINE unsigned rank() { return index_in_block(); }
  static SUNDOG_INLINE unsigned size() { return threads_in_block(); }
  static SUNDOG_INLINE void sync() { __syncthreads(); }
  static SUNDOG_INLINE bool all(bool mine) {
    return static_cast<unsigned>(__syncthreads_count(mine)) == size();
  }
  static SUNDOG_INLINE void sync_or_end() {
    if (!all(true)) abandon_call();
  }
  SUNDOG_INLINE bool has_failed_for_all() const { return !all(!has_failed()); }
  static SUNDOG_INLINE void converge() { Warp::converge(); }
};

// A block of one of the library's own kernels, which has only whole warps.
struct FullBlock : Block {};

}  // namespace sundog::arch
