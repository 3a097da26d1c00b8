// A second look at waits on counters.
//
// A wait for a count of 1 sees the first signal, and the program reads that signal's data. Only
// when a second signal comes, which nothing kept behind the first, does it turn out that the wait
// could have seen that one. So the accesses that rest on such a wait are noted, and checked again
// when more is known.
#pragma once

#include "check/model/word.h"
#include "check/regions.h"

namespace sundog::check {

struct CounterWait {
  Word* word;
  Word::Moment moment;
  Event event;
  HappensBefore known_before;
  HappensBefore guaranteed;
};

// Accesses rest on this wait, until the PE next hears from another.
void rely_on(CounterWait wait);
void stop_relying();

// For an access that follows another PE's.
void note_reliance(const Strand& strand, Location place, Access theirs, Access mine);

// Reports what no longer holds of the waits for a word; or, with null, of all.
void review_waits(const Word* word);

}  // namespace sundog::check
