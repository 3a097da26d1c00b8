#include "check/model/happens_before.h"

#include <algorithm>

namespace sundog::check {

Span span_around(Spans spans, std::uint64_t number) {
  const auto found = std::ranges::upper_bound(spans, number, {}, &Span::end);
  return found != spans.end() && found->first <= number ? *found : Span{};
}

void HappensBefore::add(Span span) {
  if (span.is_empty()) return;
  const auto first = std::ranges::lower_bound(spans_, span.first, {}, &Span::end);
  auto last = first;
  for (; last != spans_.end() && last->first <= span.end; ++last) {
    span = {std::min(span.first, last->first), std::max(span.end, last->end)};
  }
  if (first != last) {
    *first = span;
    spans_.erase(first + 1, last);
    return;
  }
  spans_.insert(first, span);
  if (spans_.size() > kMaxSpans) coarsen();
}

// Merges from the back, into the room at the end, and then closes up from the front.
void HappensBefore::join(Spans other) {
  if (other.empty()) return;
  std::size_t mine = spans_.size();
  spans_.resize(mine + other.size());
  for (std::size_t theirs = other.size(); theirs > 0;) {
    Span& place = spans_[mine + theirs - 1];
    const bool is_mine_later = mine > 0 && spans_[mine - 1].first > other[theirs - 1].first;
    place = is_mine_later ? spans_[--mine] : other[--theirs];
  }
  auto last = spans_.begin();
  for (const Span span : spans_) {
    if (span.first > last->end) *++last = span;
    last->end = std::max(last->end, span.end);
  }
  spans_.erase(last + 1, spans_.end());
  forget_beginnings_of_complete();
  if (spans_.size() > kMaxSpans) coarsen();
}

Spans HappensBefore::in_planes(std::uint64_t first, std::uint64_t end) const {
  const auto start_of = [&](std::uint64_t plane) {
    return std::ranges::lower_bound(spans_, in_plane(plane, 0), {}, &Span::first);
  };
  return {start_of(first), start_of(end)};
}

void HappensBefore::forget_beginnings_of_complete() {
  const Spans complete = in_planes(0, 1);
  const auto is_complete = [&](Span begun) {
    return span_around(complete, begun.events().first).holds(begun.events().end - 1);
  };
  spans_.erase(std::remove_if(spans_.begin() + std::ssize(complete), spans_.end(), is_complete),
               spans_.end());
}

// The gaps between planes, and between the events of different PEs, are far wider than any here.
void HappensBefore::coarsen() {
  constexpr std::uint64_t kWidestGap = 1 << 20;
  for (std::uint64_t gap = 1; spans_.size() > kMaxSpans / 2 && gap <= kWidestGap; gap *= 4) {
    auto last = spans_.begin();
    for (const Span span : spans_) {
      if (span.first > last->end + gap) *++last = span;
      last->end = span.end;
    }
    spans_.erase(last + 1, spans_.end());
  }
}

}  // namespace sundog::check
