#include "monitor/call_scope.h"

#include <unistd.h>

#include <cstdlib>

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#else
#define nvtxRangePushA(name)
#define nvtxRangePop()
#endif

namespace sundog {

// Nsight names its library there.
const bool CallScope::is_profiled = std::getenv("NVTX_INJECTION64_PATH") != nullptr;

const CallInfo*& CallScope::innermost() {
  static constexpr CallInfo kNoCall;
  thread_local const CallInfo* call = &kNoCall;
  return call;
}

void CallScope::start_timing() {
  if (outer_->peers != nullptr) return;  // it is a part of that call
  thread_local const int thread = gettid();
  has_range_ = is_profiled;
  if (has_range_) nvtxRangePushA(name);
  record_ = trace({.kind = only_waits_for ? TraceRecord::kWait : TraceRecord::kCall,
                   .rank = peers->pe,
                   .peer = only_waits_for.value_or(-1),
                   .team = team,
                   .thread = thread,
                   .world = peers->id,
                   .team_id = team_id,
                   .number = number,
                   .bytes = bytes,
                   .start = TraceRecord::now(),
                   .name = std::string_view(name)});
}

void CallScope::end_timing() const {
  if (has_range_) nvtxRangePop();
  if (record_ == nullptr) return;
  if (plan.algorithm != coll::Algorithm{})
    record_->algorithm = std::string_view(info_of(plan.algorithm).name);
  record_->end = TraceRecord::now();
}

void CallScope::trace_message(int peer, bool is_send) const {
  if (record_ == nullptr) return;
  trace({.kind = is_send ? TraceRecord::kSend : TraceRecord::kReceive,
         .peer = peer,
         .number = index_in_trace(*record_)});
}

}  // namespace sundog
