#include "base/cancellation.h"

#include <utility>

namespace sundog {
namespace {

thread_local CancellationScope* innermost_scope = nullptr;

}  // namespace

CancellationScope::CancellationScope(std::function<void()> check)
    : check_(std::move(check)), outer_(std::exchange(innermost_scope, this)) {}

CancellationScope::~CancellationScope() { innermost_scope = outer_; }

bool CancellationScope::is_open() { return innermost_scope != nullptr; }

void CancellationScope::poll() {
  if (innermost_scope != nullptr) innermost_scope->check_if_due();
}

void CancellationScope::check_if_due() {
  if (outer_ != nullptr) outer_->check_if_due();
  const auto now = std::chrono::steady_clock::now();
  if (now < due_) return;
  due_ = now + kInterval;
  check_();
}

}  // namespace sundog
