// Switching between stacks. This is the layer under Boost's fiber class, which would put a record
// on each stack, and unwind by an exception the fibers that a failed kernel leaves behind.
#pragma once

#include <boost/context/detail/fcontext.hpp>
#include <span>

#include "cpu_target/runtime/sanitizer.h"

namespace sundog::cpu_cuda {

class Context {
 public:
  using Arrival = boost::context::detail::transfer_t;

  // The context of the OS thread itself.
  Context() = default;

  // `entry` must begin with arrive(), and end with leave_for().
  Context(std::span<char> stack, void (*entry)(Arrival))
      : registers_(boost::context::detail::make_fcontext(std::to_address(stack.end()), stack.size(),
                                                         entry)),
        bottom_(stack.data()),
        bytes_(stack.size()) {}

  // Suspends this context, which must be the running one.
  void switch_to(const Context& next) {
    void* saved = nullptr;
    if (is_sanitized()) __sanitizer_start_switch_fiber(&saved, next.bottom_, next.bytes_);
    const Arrival arrival = boost::context::detail::jump_fcontext(next.registers_, this);
    arrive(arrival, saved);
  }

  // Ends the running context without unwinding it.
  [[noreturn]] static void leave_for(const Context& next) {
    if (is_sanitized()) {
      __asan_handle_no_return();
      __sanitizer_start_switch_fiber(nullptr, next.bottom_, next.bytes_);
    }
    boost::context::detail::jump_fcontext(next.registers_, nullptr);
    __builtin_unreachable();
  }

  static void arrive(Arrival arrival, void* saved = nullptr) {
    auto* const from = static_cast<Context*>(arrival.data);
    if (from != nullptr) from->registers_ = arrival.fctx;
    if (!is_sanitized()) return;
    __sanitizer_finish_switch_fiber(saved, from != nullptr ? &from->bottom_ : nullptr,
                                    from != nullptr ? &from->bytes_ : nullptr);
  }

  // For a context that will never be resumed: its stack may be used again.
  void forget() const {
    if (is_sanitized()) __asan_unpoison_memory_region(bottom_, bytes_);
  }

 private:
  boost::context::detail::fcontext_t registers_ = nullptr;
  const void* bottom_ = nullptr;
  std::size_t bytes_ = 0;
};

}  // namespace sundog::cpu_cuda
