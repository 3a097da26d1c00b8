// What a CUDA thread can ask of the executor. The threads of a block are fibers of one OS thread,
// and only the calls below switch between them. So whatever is thread-local belongs to the block.
#pragma once
#pragma GCC system_header

#include "../../driver_types.h"

// Variables and not macros, since programs give these names to their own. In the static TLS block,
// a library reads them as cheaply as a program does.
#define SUNDOG_OF_BLOCK __thread __attribute__((tls_model("initial-exec")))
extern SUNDOG_OF_BLOCK uint3 threadIdx;
extern SUNDOG_OF_BLOCK uint3 blockIdx;
extern SUNDOG_OF_BLOCK dim3 blockDim;
extern SUNDOG_OF_BLOCK dim3 gridDim;
constexpr int warpSize = 32;

namespace sundog {
namespace cpu_cuda {

class Block;
extern SUNDOG_OF_BLOCK Block* running_block;
extern SUNDOG_OF_BLOCK int iterations_left;

inline bool in_kernel() { return running_block != nullptr; }

inline unsigned rank_in_block() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

inline unsigned lane() { return rank_in_block() % warpSize; }

// As a default argument, the place of the call.
struct SourceLine {
  explicit SourceLine(const char* in = __builtin_FILE(), int at = __builtin_LINE())
      : file(in), line(at) {}

  const char* file;
  int line;
};

const char* name_of_kernel();

// Lets the block's other threads run.
void end_turn();

// The translator puts this in every loop of device code, since any might wait for another thread.
[[gnu::always_inline, gnu::artificial]] inline constexpr bool count_iteration() {
  return !__builtin_is_constant_evaluated() && __builtin_expect(--iterations_left < 0, 0) &&
         (end_turn(), true);
}

// Ends the turn of a thread that is known to wait, and has looked `polls` times in vain.
void keep_waiting(unsigned polls);

// The same for a wait that only the host can end, so that starting more blocks would not help.
void await_host(unsigned polls);

// In place of a call that would give up the OS thread.
template <class... Ignored>
int pass_turn(Ignored... /*arguments*/) {
  keep_waiting(1);
  return 0;
}

// For the host. An error is left for the next call to find.
void await_default_stream();

// A thread that returns early has left the block's barriers on purpose; one that reaches its
// kernel's end while others wait at a barrier has missed it.
void reach_end();

// A kernel's first variable, and so destroyed after the program's, whose destructors may sync.
struct KernelEnd {
  bool is_reached = false;

  ~KernelEnd() {
    if (is_reached) reach_end();
  }
};

[[noreturn]] void end_thread();
[[noreturn]] void trap();
[[noreturn]] void fail_assertion(const char* test, const char* file, unsigned line,
                                 const char* function) noexcept;

// Waits for the block's threads that have not ended, and returns how many of them voted true.
unsigned sync_block(bool vote, SourceLine where);
void sync_grid(SourceLine where);
bool is_cooperative();

// What the lanes of a warp bring to a meeting.
struct Lanes {
  unsigned present;
  uint64_t values[warpSize];
  unsigned operands[warpSize];
};
using LaneResult = uint64_t (*)(const Lanes& lanes, unsigned lane);

// Waits for the lanes of `mask` that have not ended. Returns this lane's `result`, if there is one.
uint64_t sync_warp(unsigned mask, uint64_t value, unsigned operand, LaneResult result);

// The lanes that come to the same line in the same round of turns.
unsigned converged_lanes(SourceLine where);

// What an `extern __shared__` array refers to. It never moves while its OS thread lives.
char* dynamic_shared_memory();

uint64_t nanoseconds();

template <class To, class From>
To same_bits(const From& from) {
  To to{};
  __builtin_memcpy(static_cast<void*>(&to), &from,
                   sizeof to < sizeof from ? sizeof to : sizeof from);
  return to;
}

}  // namespace cpu_cuda
}  // namespace sundog
