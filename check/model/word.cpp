#include "check/model/word.h"

#include <algorithm>

namespace sundog::check {

void Word::attach(Archive& archive, std::uint64_t name, unsigned width, std::uint64_t value) {
  const std::uint64_t mask = ~std::uint64_t{0} >> (64 - 8 * width);
  if (name == name_ && mask == mask_ && value == present().value) return;
  fold(archive, history_.size());
  name_ = name;
  mask_ = mask;
  value_before_ = value;
}

void Word::update(Archive& archive, Change change, std::uint64_t value, Event event,
                  HappensBefore carried, bool sums_up) {
  const std::uint64_t step = difference(value, present().value);
  const bool counts = change == Change::kAdd && step != 0 && step <= mask_ / 2 / History::kLength;
  if (counts != is_counter_) fold(archive, history_.size());
  if (history_.size() == History::kLength) fold(archive, 1);
  is_counter_ = counts;
  if (sums_up) {
    summed_up_ = present().updates + 1;
  } else if (!counts && change != Change::kStore && history_.size() != 0) {
    carried.join(archive.read(history_[history_.size() - 1].carried));  // it builds on that value
  }
  if (archive.can_spare(Spans(carried).size())) return history_.add(archive, event, value, carried);
  fold(archive, history_.size());
  history_.add_folded(archive, carried);
  value_before_ = value;
}

HappensBefore Word::everything(const Archive& archive) const {
  const bool has_summary = summed_up_ > history_.folded_count();
  unsigned next = has_summary ? summed_up_ - history_.folded_count() : 0;
  HappensBefore all(archive.read(has_summary ? history_[next - 1].carried : history_.folded()));
  for (; next < history_.size(); next++) all.join(archive.read(history_[next].carried));
  return all;
}

// A waiter cannot see a value from before an update that it knows of.
Word::Moment Word::first_meeting(const rma::Condition& condition, const Strand& waiter) const {
  unsigned first = history_.size();
  while (first > 0 && !waiter.knows(history_[first - 1].event)) first--;
  return meeting_from(first, condition);
}

Word::Moment Word::least_meeting(const rma::Condition& condition, const Strand& waiter) const {
  if (!is_counter_ || condition.comparison == rma::kNotEqual) {
    return first_meeting(condition, waiter);
  }
  // Any of a counter's updates may be known without the earlier ones, and in another order it may
  // stop at the threshold.
  Moment moment = meeting_from(0, condition);
  const bool is_strict = condition.comparison == rma::kGreater;
  if ((is_strict || condition.comparison == rma::kGreaterOrEqual) &&
      moment.updates > history_.folded_count() && condition.is_met_by(0, moment.value)) {
    moment.value = (condition.wanted(0) + (is_strict ? 1 : 0)) & mask_;
  }
  return moment;
}

Word::Moment Word::meeting_from(unsigned entries, const rma::Condition& condition) const {
  while (entries < history_.size() && !condition.is_met_by(0, moment_after(entries).value)) {
    entries++;
  }
  return moment_after(entries);
}

HappensBefore Word::guaranteed_at(const Archive& archive, Moment moment, Event wait) const {
  HappensBefore known(archive.read(history_.folded()));
  if (moment.updates <= history_.folded_count()) return known;
  if (is_counter_) {
    known.join(indispensable(archive, difference(moment.value, value_before_), wait));
  } else {
    known.join(archive.read(history_[moment.updates - history_.folded_count() - 1].carried));
  }
  return known;
}

Word::Moment Word::moment_after(unsigned entries) const {
  return {history_.folded_count() + entries,
          entries == 0 ? value_before_ : history_[entries - 1].value};
}

std::uint64_t Word::difference(std::uint64_t later, std::uint64_t earlier) const {
  return (later - earlier) & mask_;
}

void Word::fold(Archive& archive, unsigned entries) {
  value_before_ = moment_after(entries).value;
  for (; entries > 0; entries--) history_.fold_oldest(archive);
}

// The events without which the counter cannot rise by `needed`: those whose carriers add more than
// can be spared.
HappensBefore Word::indispensable(const Archive& archive, std::uint64_t needed, Event wait) const {
  struct Edge {
    std::uint64_t number;
    std::uint64_t step;  // wraps, at the end of a span
  };
  std::vector<Edge> edges;
  std::uint64_t total = 0;
  for (unsigned i = 0; i < history_.size(); i++) {
    const Spans carried = archive.read(history_[i].carried);
    if (holds(carried, wait)) continue;
    const std::uint64_t step = difference(history_[i].value, moment_after(i).value);
    total += step;
    for (const Span span : carried) {
      edges.push_back({span.first, step});
      edges.push_back({span.end, 0 - step});
    }
  }
  std::ranges::sort(edges, {}, &Edge::number);

  const std::uint64_t spare = total - std::min(total, needed);
  HappensBefore certain;
  std::uint64_t carriers = 0;
  for (std::size_t i = 0; i + 1 < edges.size(); i++) {
    carriers += edges[i].step;
    if (carriers > spare) certain.add({edges[i].number, edges[i + 1].number});
  }
  return certain;
}

}  // namespace sundog::check
