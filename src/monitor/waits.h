// The long waits of this process, in all of its worlds.
#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "monitor/allocations.h"
#include "monitor/call_scope.h"
#include "monitor/python_line.h"
#include "net/peer_table.h"
#include "sundog/arch/cpu.h"

namespace sundog {

// Names this process. Unlike its id, that is unique between containers and hosts.
std::uint64_t this_process();

struct Wait {
  // Who waits.
  std::uint64_t world = 0;
  int pe = 0;
  Waiter waiter = Waiter::kThread;
  std::string call;
  CallInfo info;      // whose pointers must not be followed
  std::string block;  // these two in a kernel of the program's
  std::string kernel;

  arch::Awaited variable{};
  std::shared_ptr<const Allocations> allocations;

  // For whom, if that is known.
  int awaited = -1;
  std::uint64_t awaited_process = 0;
  const char* noun = "";

  std::chrono::steady_clock::time_point since;
  std::chrono::steady_clock::time_point last_seen;

  // Only a thread's wait has these.
  pid_t thread = 0;
  std::weak_ptr<WaitingThread> waiting_thread;
  std::uint64_t serial = 0;
  std::uint64_t vain_looks = 0;
};

// A wait of this PE for `awaited`, which may be arch::kAnyPe.
Wait wait_of(const PeerTable& peers, int awaited, std::chrono::steady_clock::time_point since);

// All that does not depend on the world that publishes it.
PublishedWait describe(const Wait& wait);

// Lists a wait of the calling thread, with its CallScope, for as long as the result lives.
std::unique_ptr<arch::WaitRecord> list_wait(Wait wait);

// In the order in which they were listed.
std::vector<Wait> waits_of_threads();

}  // namespace sundog
