// Lets a caller end the waits of a long call, such as a start-up, that are several layers below it.
#pragma once

#include <chrono>
#include <functional>

namespace sundog {

// While this lives, the waits of its thread call `check` now and then, and end with what it throws.
// Scopes nest, and the outermost is asked first. `check` itself must not wait.
class CancellationScope {
 public:
  static constexpr std::chrono::milliseconds kInterval{10};

  explicit CancellationScope(std::function<void()> check);
  CancellationScope(const CancellationScope&) = delete;
  CancellationScope& operator=(const CancellationScope&) = delete;
  ~CancellationScope();

  // Whether the calling thread has a scope, and so must not sleep for longer than kInterval.
  static bool is_open();
  // For waits to call as often as they like: each `check` runs at most once in kInterval.
  static void poll();

 private:
  void check_if_due();

  std::function<void()> check_;
  CancellationScope* outer_;
  std::chrono::steady_clock::time_point due_;
};

}  // namespace sundog
