#include "monitor/call_scope.h"

#include <unistd.h>

#include <cstdlib>
#include <utility>

#include "monitor/tracer.h"

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#else
#define nvtxRangePushA(name)
#define nvtxRangePop()
#endif

namespace sundog {
namespace {

constexpr CallInfo kNoCall;
thread_local const CallInfo* innermost = &kNoCall;

// Nsight names its library there.
const bool is_profiled = std::getenv("NVTX_INJECTION64_PATH") != nullptr;

}  // namespace

CallScope::CallScope(const CallInfo& call)
    : CallInfo(call), innermost_(innermost), outer_(std::exchange(innermost_, this)) {
  if (peers != nullptr && (is_profiled || is_tracing.load(std::memory_order_relaxed)))
    start_timing();
}

const CallInfo& CallScope::current() { return *innermost; }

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
