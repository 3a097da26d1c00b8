#pragma once

#include <cstdint>

#include "sundog/arch/ordering.h"

namespace sundog::arch {

// What shared code can find wrong. The comments list the fault's values.
enum class Problem : std::uint32_t {
  kNoSuchPe,      // the PE, the number of PEs
  kNoSuchRoot,    // the root, the size of the team
  kNoSuchTeam,    // the handle
  kNotSymmetric,  // the address, the bytes
  kNotAllocated,  // the address, the bytes, the bytes that its block has left from there
  kMisaligned,    // the address, the alignment
  kComparison,    // the code
  kSignalOp,      // the code
  kMismatch,      // the peer, the call's number, our signature, the peer's
  kMessageSize,   // the sender, the bytes that it sent, the bytes expected
  kGlobalExit,    // the status
  kHaloMemory,    // the neighbour whose fields are not symmetric, as this PE's are
  kHaloOrder,     // whether an exchange had begun
  kHaloPlan,      // none: a kernel was given a plan for the host
};

// A kernel cannot format a message, so it hands these numbers to the host, which does.
struct Fault {
  Problem problem;
  std::uint64_t values[6];
};

// The variable of the program's that a wait is for, or the first of several.
struct Awaited {
  static constexpr std::uint8_t kEachItsOwn = 0xff;  // in place of a comparison with one value

  const void* variable;  // null in any other wait
  std::uint64_t wanted;
  std::uint64_t seen;  // if there is only one
  std::uint32_t count;
  std::uint8_t width;
  std::uint8_t comparison;
  bool is_signed;
};

// Host memory that the GPU maps: how a PE and its kernels tell each other to stop, how kernels say
// what they wait for, and how the host has them update a word.
struct DeviceStatus {
  // A thread claims a record, fills it in and raises it. Only then does the host read it.
  enum : std::uint32_t { kQuiet, kClaimed, kRaised };
  using Name = char[64];

  struct Wait {
    std::uint32_t state;
    std::int32_t pe;
    std::uint32_t milliseconds;
    std::uint32_t launch;  // which one of the library's, or 0 in a kernel of the program's
    Awaited awaited;
    std::uint32_t block[3];
    Name call;
    Name kernel;  // only the CPU target can tell
  };
  static constexpr unsigned kWaits = 64;

  // A peer's atomic on this PE's heap, which only this PE's GPU may carry out. The host launches a
  // kernel for it, but the GPU may be full of threads that wait for that very peer. So those look
  // here too, and the first to claim the request does it.
  struct Inbox {
    std::uint32_t request;  // odd, and two more than the last; 0 while there is none
    std::uint32_t answer;   // the last request that is done
    std::uint32_t* claims;  // in GPU memory: one more than the last request that was claimed
    void* word;
    std::uint64_t value;  // the operand, and then what the word held
    std::uint64_t expected;
    Update update;
    std::uint8_t width;
  };

  std::uint32_t abort;  // set by the host: waiting kernels give up
  std::uint32_t trap;   // whether a fault may take the CUDA context down with it
  std::uint32_t state;  // of the two fields below
  Fault fault;
  Name call;
  std::uint32_t* has_given_up;  // in GPU memory, where it is quick to read
  Wait waits[kWaits];           // a sample: the host empties them, and waiting threads refill them
  Inbox inbox;
};

SUNDOG_INLINE bool is_aborted(const DeviceStatus* device_status) {
  return load_relaxed(&device_status->abort, Scope::kSystem) != 0;
}

}  // namespace sundog::arch
