#pragma once

#include "check/model/history.h"
#include "check/model/strand.h"
#include "sundog/rma/condition.h"

namespace sundog::check {

// A symmetric variable that signals and atomics update, and what a wait for it may rely on.
//
// That is only what the condition guarantees, however far ahead the senders were in this run. So
// the updates are kept apart, in one of two forms. On a counter they only add, and may arrive in
// any order that they allow. Other updates are taken in the order that they came.
class Word {
 public:
  // Held while the variable itself changes, so that it and its history agree.
  SpinLock lock;

  // Comes first in every use. The history starts anew if it was another variable's, or if the
  // variable has changed by other means.
  void attach(Archive& archive, std::uint64_t name, unsigned width, std::uint64_t value);

  enum class Change { kStore, kAdd, kOtherUpdate };
  // `sums_up` says that `carried` includes everything().
  void update(Archive& archive, Change change, std::uint64_t value, Event event,
              HappensBefore carried, bool sums_up);

  // For whoever reads the present value.
  HappensBefore everything(const Archive& archive) const;

  // Updates are counted from the first that the Word ever had.
  struct Moment {
    std::uint64_t updates;
    std::uint64_t value;
  };
  Moment present() const { return moment_after(history_.size()); }
  // The first at which a strand could have found the condition met; or, if none, the present.
  Moment first_meeting(const rma::Condition& condition, const Strand& waiter) const;
  // The same for a strand that learns no value, and so may rely on no more than it asked for.
  Moment least_meeting(const rma::Condition& condition, const Strand& waiter) const;

  bool is_counter() const { return is_counter_ && history_.size() != 0; }

  // What has happened in any run in which the variable gets as far as it had at `moment`. Updates
  // that follow the event `wait` cannot have helped.
  HappensBefore guaranteed_at(const Archive& archive, Moment moment, Event wait) const;

 private:
  Moment moment_after(unsigned entries) const;
  Moment meeting_from(unsigned entries, const rma::Condition& condition) const;
  std::uint64_t difference(std::uint64_t later, std::uint64_t earlier) const;
  void fold(Archive& archive, unsigned entries);
  HappensBefore indispensable(const Archive& archive, std::uint64_t needed, Event wait) const;

  std::uint64_t name_;
  std::uint64_t mask_;
  std::uint64_t value_before_;  // the first entry
  std::uint64_t summed_up_;     // the updates up to the last that summed up
  bool is_counter_;
  History history_;
};

}  // namespace sundog::check
