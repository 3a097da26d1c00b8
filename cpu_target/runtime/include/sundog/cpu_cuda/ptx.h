// What the translator calls in place of the inline PTX that it knows. `Word` is the instruction's
// type, and an address may be a pointer or an integer.
#pragma once
#pragma GCC system_header

#include <math.h>

#include "atomics.h"
#include "barriers.h"

namespace sundog {
namespace cpu_cuda {
namespace ptx {

// A register may be wider than an integer instruction's type. Otherwise it only holds its bits.
template <class To, class From>
typename std::enable_if<std::is_integral<From>::value && std::is_integral<To>::value, To>::type as(
    From from) {
  return static_cast<To>(from);
}
template <class To, class From>
typename std::enable_if<!std::is_integral<From>::value || !std::is_integral<To>::value, To>::type
as(From from) {
  return same_bits<To>(from);
}

// The result of a load that is made only for its ordering may be an input.
template <class Word, class Result, class Value>
void move(const Result& /*input*/, Value /*value*/) {}

template <class Word, class Result, class Value>
void move(Result& result, Value value) {
  result = as<typename std::remove_cv<Result>::type>(as<Word>(value));
}

template <class Word, class Result, class Address>
void load(Result& result, Address address) {
  Word word;
  __atomic_load((Word*)address, &word, __ATOMIC_ACQUIRE);
  move<Word>(result, word);
}
template <class Word, class Result, class Address>
void load(Result& x, Result& y, Address address) {
  load<Word>(x, address);
  load<Word>(y, (Word*)address + 1);
}
template <class Word, class Result, class Address>
void load(Result& x, Result& y, Result& z, Result& w, Address address) {
  load<Word>(x, y, address);
  load<Word>(z, w, (Word*)address + 2);
}

template <class Word, class Address, class... Values>
void store(Address address, Values... values) {
  Word words[] = {as<Word>(values)...};
  for (size_t i = 0; i < sizeof...(values); i++)
    __atomic_store((Word*)address + i, &words[i], __ATOMIC_RELEASE);
}

template <class Word, class Address, class Value>
void add(Address address, Value value) {
  atomicAdd((Word*)address, as<Word>(value));
}
template <class Word, class Result, class Address, class Value>
void fetch_add(Result& old, Address address, Value value) {
  move<Word>(old, atomicAdd((Word*)address, as<Word>(value)));
}
template <class Word, class Result, class Address, class Value>
void exchange(Result& old, Address address, Value value) {
  move<Word>(old, atomicExch((Word*)address, as<Word>(value)));
}
template <class Word, class Result, class Address, class Expected, class Value>
void compare_and_swap(Result& old, Address address, Expected expected, Value value) {
  move<Word>(old, atomicCAS((Word*)address, as<Word>(expected), as<Word>(value)));
}

#define SUNDOG_REGISTER(name, value)  \
  template <class Word, class Result> \
  void name(Result& result) {         \
    move<Word>(result, value);        \
  }
SUNDOG_REGISTER(read_lane, lane())
SUNDOG_REGISTER(read_lower_lanes, (1U << lane()) - 1)
SUNDOG_REGISTER(read_timer, nanoseconds())
#undef SUNDOG_REGISTER

#define SUNDOG_FUNCTION(name, expression) \
  template <class Word>                   \
  void name(Word& result, Word x) {       \
    result = expression;                  \
  }
SUNDOG_FUNCTION(power_of_two, exp2(x))
SUNDOG_FUNCTION(binary_logarithm, log2(x))
SUNDOG_FUNCTION(reciprocal, 1 / x)
SUNDOG_FUNCTION(hyperbolic_tangent, tanh(x))
#undef SUNDOG_FUNCTION

template <class Word>
void sleep(Word nanoseconds) {
  __nanosleep(nanoseconds);
}
template <class... Operands>
void ignore(Operands... /*operands*/) {}
inline void sync_threads(SUNDOG_CALLER) { __syncthreads(where); }
inline void fence() { __threadfence(); }
[[noreturn]] inline void exit() { end_thread(); }
[[noreturn]] inline void abort() { trap(); }

}  // namespace ptx
}  // namespace cpu_cuda
}  // namespace sundog
