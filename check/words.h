// Signals, atomics and waits on symmetric variables.
#pragma once

#include <mutex>

#include "check/actor.h"
#include "check/regions.h"
#include "sundog/rma/atomic.h"

namespace sundog::check {

// A symmetric variable, which nothing checked can update atomically while this lives.
class HeldWord {
 public:
  HeldWord(Location place, const void* variable, unsigned width);

  Word& operator*() const { return word_; }
  Word* operator->() const { return &word_; }

  // For whoever reads the variable's present value.
  void acquire_all(Strand& strand);
  // For an update that has just been made, by the same strand.
  void note(Word::Change change, const Strand::Delivery& delivery) const;

 private:
  std::uint64_t value() const;

  const void* variable_;
  unsigned width_;
  bool is_acquired_ = false;
  Word& word_;
  const std::lock_guard<SpinLock> lock_;
};

// For a put that is about to be recorded, and that a wait may see. `word` is given if it is a
// store of just one.
void note_put(int pe, const Strand::Delivery& delivery, const std::optional<rma::Atomic>& word);

}  // namespace sundog::check
