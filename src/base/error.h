#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace sundog {

// Whose fault an error is. Faces that return codes map these to their own.
enum class Cause {
  kArgument,  // a value that the caller passed or set
  kUsage,     // a call at the wrong time, or one that PEs disagree on
  kSystem,    // the operating system or the launcher
  kGpu,       // the CUDA driver
  kPeer,      // another PE failed, left or never came
};

// The message gives the values and the remedy. The face that catches it adds the PE and the call.
class Error : public std::runtime_error {
 public:
  Error(Cause cause, const std::string& message) : std::runtime_error(message), cause_(cause) {}
  Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

// A collective request that all of its PEs turn down alike. They stay in step, so the job goes on.
class Refusal : public Error {
 public:
  explicit Refusal(const std::string& message, Cause cause = Cause::kArgument)
      : Error(cause, message) {}
};

// An error whose message is whole, and has been said by whichever rank found it.
class Reported : public Error {
 public:
  using Error::Error;
};

[[noreturn]] void throw_error(Cause cause, fmt::string_view format, fmt::format_args args);

template <class... Args>
[[noreturn]] void fail(Cause cause, fmt::format_string<Args...> format, Args&&... args) {
  throw_error(cause, format, fmt::make_format_args(args...));
}

// Throws "cannot <action>: <errno's text>", with a remedy where errno suggests one.
[[noreturn]] void fail_errno(std::string_view action);

// Passes on the result of a system call, or throws if it is negative.
template <class Result>
Result check_errno(Result result, std::string_view action) {
  if (result < 0) fail_errno(action);
  return result;
}

}  // namespace sundog
