#pragma once

#include "check/model/numbering.h"

namespace sundog::check {

// Where an operation goes: a fence orders those of one route, and a quiet completes all of a
// context's.
struct Route {
  static constexpr unsigned kContexts = 1 << 10;
  static constexpr unsigned kPes = 1 << 13;

  unsigned context;
  int pe;
};

// Something that runs in program order: a host thread, a piece of a stream's work, a CUDA thread.
//
// Operations in flight are part of its knowledge, and so travel as all knowledge does. A quiet thus
// completes just those that happened before it, whichever threads of the PE began them.
class Strand {
 public:
  explicit Strand(Numbering& numbering) : numbering_(&numbering) {}

  // Starts anew, knowing `heritage`. That is not copied until it must be, as a block's threads all
  // have the same.
  void restart(const HappensBefore* heritage) {
    own_.clear();
    heritage_ = heritage;
    now_ = 0;
  }

  // The event of its accesses until the next release.
  Event now() {
    if (now_ == 0) own_.add(now_ = numbering_->next(0));
    return now_;
  }

  // Empty unless the event happened before now.
  Span known_around(Event event) const {
    const Span inherited = heritage_ != nullptr ? span_around(*heritage_, event) : Span{};
    return inherited.is_empty() ? span_around(own_, event) : inherited;
  }
  bool knows(Event event) const { return !known_around(event).is_empty(); }
  bool knows_start_of(Event operation) const;

  void acquire(Spans knowledge) { own_.join(knowledge); }
  const HappensBefore& release();
  // The same, but perhaps without the heritage.
  const HappensBefore& release_news() {
    now_ = 0;
    return own_;
  }

  // A put or an atomic. Whoever sees its effect knows `carried`, which is also what it follows.
  struct Delivery {
    Event event;
    HappensBefore carried;
  };
  Delivery send(Route route);
  // The same for an operation that is complete on return.
  Delivery send_and_await(Route route);
  // And for one that fetches without blocking, which no later fence orders.
  Delivery request(Route route);

  void fence(unsigned context);
  void quiet(unsigned context) { complete(context, context + 1); }
  // For all contexts but the default one, which is 0. Says whether anything was in flight.
  bool quiet_others() { return complete(1, Route::kContexts); }

 private:
  bool complete(unsigned first_context, unsigned end_context);
  HappensBefore what_precedes(Route route);
  Delivery begin(Route route, unsigned stage);

  Numbering* numbering_;
  const HappensBefore* heritage_ = nullptr;
  HappensBefore own_;
  Event now_ = 0;
};

}  // namespace sundog::check
