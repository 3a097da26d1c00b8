// The arguments of the library's kernels, shared by kernels.cu and the code that launches them.
#pragma once

#include "sundog/arch/fault.h"
#include "sundog/coll/proxy_mailbox.h"
#include "sundog/coll/select.h"
#include "sundog/coll/send_recv.h"
#include "sundog/halo/view.h"
#include "sundog/rma/condition.h"
#include "sundog/rma/transfer.h"

namespace sundog::cuda {

constexpr unsigned kThreadsPerBlock = 256;
// With this many a block has 96 registers a thread, so few spill, and it fills a multiprocessor.
constexpr unsigned kMaxThreadsPerBlock = 640;
// A collective by packets has only one block, with a thread for each packet if possible.
constexpr unsigned kMaxPacketThreads = 1024;

struct KernelContext {
  arch::DeviceStatus* device_status;
  const char* call;
  const std::uint32_t* has_given_up;
  arch::Scope scope;
  std::uint32_t launch;  // by which reports find the call
};

// What a collective fills if it fails; see failed_output.cuh. By default that is nothing.
struct Output {
  std::uint64_t* exits = nullptr;
  char* dest = nullptr;
  std::size_t bytes = 0;
};

struct CollectiveLaunch {
  KernelContext context;
  coll::TeamView team;
  coll::Staging staging;
  coll::Call call;
  coll::Plan plan;
  Output output = {};
};

// Where a kernel has the host do its work.
struct ProxyHandle {
  rma::ProxyFifo* fifo;
  coll::ProxyMailbox* mailbox;
  int pe;
};

struct ProxyLaunch {
  KernelContext context;
  ProxyHandle proxy;
  coll::Call call;
  Output output;
};

struct RequestLaunch {
  KernelContext context;
  rma::ProxyFifo* fifo;
  rma::Request::Kind kind;
  int pe;
  std::uint64_t target;
  char* buffer;
  rma::Strides strides;
  rma::Atomic atomic;
};

// A launch takes 4 KiB of arguments, but is quicker with fewer.
constexpr int kFewMessages = 16;
constexpr int kManyMessages = coll::ProxyMailbox::kMaxMessages;

template <int Capacity>
struct MessageLaunch {
  KernelContext context;
  coll::TeamView team;
  coll::Staging staging;
  ProxyHandle proxy;
  std::uint64_t* exits;  // as an Output's
  int queues;
  int count;      // of those to mapped peers
  int far_count;  // of the rest, which follow them, and have a block of their own
  // If there are more than fit here, they are in GPU memory, as is each channel's progress.
  const coll::Message* list = nullptr;
  coll::Progress* progress = nullptr;
  coll::Message messages[Capacity] = {};
};

// A part of such a list, on its way there.
struct StoreLaunch {
  coll::Message* to;
  int count;
  coll::Message messages[kManyMessages] = {};
};

// So many blocks of a halo's kernels fit a multiprocessor.
constexpr unsigned kHaloBlocks = 3;

struct WaitWord;

struct HaloLaunch {
  KernelContext context;
  halo::View view;
  halo::Fields fields;
  bool awaits = false;
  WaitWord* hold = nullptr;  // then it leaves the wait to its stream
};

struct AtomicLaunch {
  KernelContext context;
  rma::Atomic atomic;
  std::uint64_t* result;  // may be null
};

struct WaitLaunch {
  KernelContext context;
  rma::Condition condition;
  int pe;
};

}  // namespace sundog::cuda
