// The long waits of this process, in all of its worlds.
#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "monitor/pe_status.h"
#include "net/peer_table.h"
#include "sundog/arch/cpu.h"
#include "sundog/rma/condition.h"

namespace sundog {

// What the calling thread is doing, in case it comes to wait. It holds until the next is noted.
struct Activity {
  const char* call = "a call of Sundog";  // must last while it holds
  int team = 0;                           // its handle, unless it is the world
  std::optional<rma::Condition> condition = {};
  Waiter waiter = Waiter::kThread;   // on whose behalf
  bool outlasts_revocation = false;  // see Monitor::revoke()
};
void note(const Activity& activity);
const Activity& current_activity();

// Names this process. Unlike its id, that is unique between containers and hosts.
std::uint64_t this_process();

struct Wait {
  // Who waits.
  std::uint64_t world = 0;
  int pe = 0;
  Waiter waiter = Waiter::kThread;
  std::string call;
  std::string detail;  // "on team 5", or what is awaited if no PE is

  // For whom, if that is known.
  int awaited = -1;
  std::uint64_t awaited_process = 0;
  const char* noun = "";

  std::chrono::steady_clock::time_point since;
  std::chrono::steady_clock::time_point last_seen;

  // Only a thread's wait has these.
  pid_t thread = 0;
  std::uint64_t serial = 0;
  std::uint64_t vain_looks = 0;
};

// A wait of this PE for `awaited`, which may be arch::kAnyPe.
Wait wait_of(const PeerTable& peers, int awaited, std::chrono::steady_clock::time_point since);

// Lists a wait of the calling thread, with its activity, for as long as the result lives.
std::unique_ptr<arch::WaitRecord> list_wait(Wait wait);

// In the order in which they were listed.
std::vector<Wait> waits_of_threads();

}  // namespace sundog
