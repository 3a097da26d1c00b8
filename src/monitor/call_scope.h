// The API call that a thread is in, from its start to its end. Stall reports, the reports of
// kernels, the log, traces and NVTX ranges all take their words from it.
#pragma once

#include <optional>
#include <utility>

#include "monitor/call_site.h"
#include "monitor/tracer.h"
#include "net/peer_table.h"
#include "sundog/coll/select.h"

namespace sundog {

// What it points to must last as long as its scope, and its name as long as the process.
struct CallInfo {
  const char* name = "a call of Sundog";
  const PeerTable* peers = nullptr;  // only a call that has these is traced
  std::uint64_t team_id = 0;
  std::uint64_t number = 0;  // among the team's collectives, from 1
  std::size_t bytes = 0;     // in one part of a collective
  CallSite site = {};
  int team = 0;                            // its handle, unless it is the world
  std::optional<int> only_waits_for = {};  // a PE, or arch::kAnyPe
  Waiter waiter = Waiter::kThread;         // on whose behalf the thread works
  std::optional<arch::Type> type = {};
  coll::Plan plan = {};              // once that is known
  bool outlasts_revocation = false;  // see Monitor::revoke()
};
static_assert(sizeof(CallInfo) <= 80,
              "gcc clears more by a string instruction, which is slow to start");

// Scopes nest. A transfer with a mapped peer never waits, and so saves the time to open one.
class CallScope : public CallInfo {
 public:
  // Inlined, since every host collective and wait opens one.
  [[gnu::always_inline]] explicit CallScope(const CallInfo& call)
      : CallInfo(call), innermost_(innermost()), outer_(std::exchange(innermost_, this)) {
    if (peers != nullptr && (is_profiled || is_tracing.load(std::memory_order_relaxed)))
      start_timing();
  }
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;
  ~CallScope() {
    innermost_ = outer_;
    if (record_ != nullptr || has_range_) end_timing();
  }

  // The calling thread's innermost, or defaults if it has none.
  static const CallInfo& current() { return *innermost(); }

  // Null unless it is being traced.
  TraceRecord* record() const { return record_; }
  // By its messages a trace finds whom a call waited for.
  void trace_message(int peer, bool is_send) const;

 private:
  static const bool is_profiled;

  static const CallInfo*& innermost();
  void start_timing();
  void end_timing() const;

  const CallInfo*& innermost_;
  const CallInfo* outer_;
  TraceRecord* record_ = nullptr;
  bool has_range_ = false;
};

}  // namespace sundog
