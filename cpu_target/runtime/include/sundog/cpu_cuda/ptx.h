// What the translator calls in place of the inline PTX that it knows. `Word` is the instruction's
// type, and an address may be a pointer or an integer.
#pragma once

#include "atomics.h"
#include "thread.h"

namespace sundog::cpu_cuda::ptx {

template <class Word, class Address, class Value>
void add(Address address, Value value) {
  add_atomically((Word*)address, same_bits<Word>(value));
}

template <class Word, class Result, class Address>
void load(Result& result, Address address) {
  result = same_bits<Result>(__atomic_load_n((const Word*)address, __ATOMIC_ACQUIRE));
}

template <class Word, class Address, class Value>
void store(Address address, Value value) {
  __atomic_store_n((Word*)address, same_bits<Word>(value), __ATOMIC_RELEASE);
}

template <class Word, class Result>
void read_lane(Result& result) {
  result = static_cast<Result>(lane());
}

template <class Word, class Result>
void read_timer(Result& result) {
  result = static_cast<Result>(nanoseconds());
}

inline void fence() { __threadfence(); }

}  // namespace sundog::cpu_cuda::ptx
