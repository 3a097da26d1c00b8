// Happens-before, as sets of events.
//
// A vector clock has an entry for each thread, but a kernel has millions of threads, and each put
// goes its own way until a quiet. So every event has a number of its own, and what happened before
// one is a set of numbers. Whoever makes events numbers them in runs, which keeps the sets to a few
// spans.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace sundog::check {

// An operation, or all the accesses that a thread makes between two releases. None is 0.
using Event = std::uint64_t;
constexpr int kEventBits = 38;
constexpr Event kEventLimit = Event{1} << kEventBits;

// The numbers from kEventLimit up are further planes of that size. An event in plane 0 is complete.
// In another it is an operation that is only known to have begun, and the plane says how.
constexpr std::uint64_t in_plane(std::uint64_t plane, Event event) {
  return plane << kEventBits | event;
}

struct Span {
  std::uint64_t first = 0;
  std::uint64_t end = 0;

  bool holds(std::uint64_t number) const { return number - first < end - first; }
  bool is_empty() const { return first == end; }
  // The same events in plane 0.
  Span events() const { return {first % kEventLimit, first % kEventLimit + (end - first)}; }
  bool operator==(const Span&) const = default;
};

// In rising order, with gaps between them.
using Spans = std::span<const Span>;

// The span that holds `number`, or an empty one.
Span span_around(Spans spans, std::uint64_t number);
inline bool holds(Spans spans, std::uint64_t number) {
  return !span_around(spans, number).is_empty();
}

// The two spans of a set that were needed last. A cell's write and its read often lie in different
// ones, as when one thread fills an array and another reads it again and again.
struct RecentSpans {
  Span latest;
  Span earlier;

  bool holds(std::uint64_t number) const { return latest.holds(number) || earlier.holds(number); }
  void add(Span span) { earlier = std::exchange(latest, span); }
  // What has become of them in another set.
  RecentSpans in(Spans spans) const {
    return {span_around(spans, latest.first),
            earlier.is_empty() ? earlier : span_around(spans, earlier.first)};
  }
};

class HappensBefore {
 public:
  // Beyond this the narrowest gaps are filled. That may hide a race, but cannot invent one.
  static constexpr std::size_t kMaxSpans = 1024;

  HappensBefore() = default;
  explicit HappensBefore(Spans spans) : spans_(spans.begin(), spans.end()) {}

  operator Spans() const { return spans_; }
  bool is_empty() const { return spans_.empty(); }
  bool holds(std::uint64_t number) const { return check::holds(spans_, number); }

  void add(std::uint64_t number) { add({number, number + 1}); }
  void add(Span span);
  void join(Spans other);
  void clear() { spans_.clear(); }

  // Those in the planes from `first` up to `end`. A change to the set invalidates them.
  Spans in_planes(std::uint64_t first, std::uint64_t end) const;

 private:
  void forget_beginnings_of_complete();
  void coarsen();

  std::vector<Span> spans_;
};

}  // namespace sundog::check
