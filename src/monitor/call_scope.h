// The API call that a thread is in, from its start to its end. Stall reports, the reports of
// kernels and the log all take their words from it.
#pragma once

#include "monitor/pe_status.h"
#include "sundog/coll/select.h"
#include "sundog/rma/condition.h"

namespace sundog {

// What it points to must last as long as its scope.
struct CallInfo {
  const char* name = "a call of Sundog";
  int team = 0;                               // its handle, unless it is the world
  const rma::Condition* condition = nullptr;  // that the call waits for
  std::size_t bytes = 0;                      // in one part of a collective
  coll::Plan plan = {};                       // once that is known
  Waiter waiter = Waiter::kThread;            // on whose behalf the thread works
  bool outlasts_revocation = false;           // see Monitor::revoke()
};

// Scopes nest. A transfer with a mapped peer never waits, and so saves the time to open one.
class CallScope : public CallInfo {
 public:
  explicit CallScope(const CallInfo& call);
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;
  ~CallScope() { innermost_ = outer_; }

  // The calling thread's innermost, or defaults if it has none.
  static const CallInfo& current();

 private:
  const CallInfo*& innermost_;
  const CallInfo* outer_;
};

}  // namespace sundog
