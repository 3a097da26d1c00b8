#include "monitor/call_scope.h"

#include <utility>

namespace sundog {
namespace {

constexpr CallInfo kNoCall;
thread_local const CallInfo* innermost = &kNoCall;

}  // namespace

CallScope::CallScope(const CallInfo& call)
    : CallInfo(call), innermost_(innermost), outer_(std::exchange(innermost_, this)) {}

const CallInfo& CallScope::current() { return *innermost; }

}  // namespace sundog
