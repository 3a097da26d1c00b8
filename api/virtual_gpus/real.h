// The real functions behind the hooks.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <map>
#include <string_view>
#include <type_traits>

#include "api/virtual_gpus/abi.h"

namespace sundog::virtual_gpus {

// No hooked function takes more than eight arguments, and each fits an integer register. So all can
// be called as if they took eight words.
using Word = std::uintptr_t;
using Function = int (*)(Word, Word, Word, Word, Word, Word, Word, Word);
using Arguments = std::array<Word, 8>;

template <class T>
constexpr bool kFillsWord = sizeof(T) == sizeof(Word);  // NOLINT(bugprone-sizeof-expression)

template <class T>
Word to_word(T value) {
  if constexpr (std::is_null_pointer_v<T>) {
    return 0;
  } else if constexpr (kFillsWord<T>) {
    return std::bit_cast<Word>(value);
  } else {
    return static_cast<Word>(value);
  }
}

template <class T>
T from_word(Word word) {
  if constexpr (kFillsWord<T>) {
    return std::bit_cast<T>(word);
  } else {
    return static_cast<T>(word);
  }
}

// The C library's, which this library hides.
using Dlsym = void* (*)(void* library, const char* name) noexcept;
Dlsym real_dlsym();

// A program that was built for the CPU target has devices of its own, and is left alone.
bool is_cpu_target();

struct StaticRuntime;

// A function of a runtime, the driver, NVML or a decompressor.
class Real {
 public:
  // Of a shared library, in which it is looked for at its first call.
  explicit constexpr Real(const char* name) : name_(name) {}
  Real(const char* name, Function address, const StaticRuntime* owner)
      : name_(name), function_(address), runtime_(owner) {}

  // Null for a shared library's.
  const StaticRuntime* runtime() const { return runtime_; }
  // The function of this name in that runtime, or this one if that is null.
  const Real& in(const StaticRuntime* other) const;

  const char* name() const { return name_; }
  bool is_of_runtime() const { return std::string_view(name_).starts_with("cuda"); }
  // Null if there is none.
  Function function() const;
  // Of the runtime that has it.
  int major_version() const;

  int call(const Arguments& words) const;
  template <class... Values>
  int operator()(Values... values) const {
    return call({to_word(values)...});
  }

 private:
  const char* name_;
  mutable std::atomic<Function> function_ = nullptr;
  const StaticRuntime* runtime_ = nullptr;
};

struct StaticRuntime {
  std::map<std::string_view, Real> functions;
};

template <std::size_t Length>
struct Name {
  // NOLINTNEXTLINE(google-explicit-constructor): a literal is the template's argument
  constexpr Name(const char (&literal)[Length]) { std::copy_n(literal, Length, text); }
  char text[Length] = {};
};

// As in real<"cuCtxSetCurrent">(context).
template <Name Symbol>
inline constinit const Real real{Symbol.text};

// Ends a hook with a status other than success.
struct Failure {
  int status;
};

inline void require(int status) {
  if (status != kSuccess) throw Failure{status};
}

}  // namespace sundog::virtual_gpus
